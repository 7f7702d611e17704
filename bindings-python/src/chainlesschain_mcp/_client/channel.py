"""What carries a client's bytes."""

import asyncio
from contextlib import AbstractContextManager

from .._bridge import Bridge, Link
from .._native import ClientEngine

#: `with inlet as engine:` gives the engine input, and then has the loop act on it.
Inlet = AbstractContextManager[ClientEngine, None]
#: The method, URL, headers and body.
HttpRequest = tuple[str, str, list[tuple[str, str]], bytes]


class Channel:
    """A line stream has `write`, and HTTP has `request` and `abort`."""

    def write(self, line: bytes) -> None:
        raise NotImplementedError

    def restart(self) -> None:
        raise NotImplementedError

    def request(self, exchange: int, request: HttpRequest) -> None:
        raise NotImplementedError

    def abort(self, exchange: int) -> None:
        raise NotImplementedError

    async def close(self) -> None:
        raise NotImplementedError


class Memory(Channel):
    """A server on the same event loop."""

    def __init__(self, inlet: Inlet, bridge: Bridge) -> None:
        def receive(data: bytes) -> None:
            with inlet as engine:
                engine.receive(data)

        def end() -> None:
            with inlet as engine:
                engine.receive_end("The server has stopped")

        self._bridge = bridge
        with bridge as server:
            self._io = server.open_stream()
        bridge.links[self._io] = Link(receive, end)

    def write(self, line: bytes) -> None:
        with self._bridge as server:
            server.receive(self._io, line)

    async def close(self) -> None:
        self._bridge.disconnect(self._io)
        # In its next turn the server cancels its calls and runs `on_disconnect`.
        await asyncio.sleep(0)
        await self._bridge.background.settled()
