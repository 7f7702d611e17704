"""Serves requests that an ASGI framework has taken."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any
from urllib.parse import quote

from ._bridge import Bridge, Link

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

#: With more than this waiting for `send`, the engine is told that the client is not keeping up.
HIGH_WATER = 256 << 10


class AsgiApp:
    """A class, since Starlette's routes take a plain function for a request handler."""

    def __init__(self, join: Callable[[], Bridge], stop: Callable[[], Awaitable[None]]) -> None:
        self._join = join
        self._stop = stop

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await Exchange(self._join(), scope).serve(receive, send)
        elif scope["type"] == "lifespan":
            await receive()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            await self._stop()
            await send({"type": "lifespan.shutdown.complete"})
        else:
            await send({"type": "websocket.close"})


class Exchange:
    def __init__(self, bridge: Bridge, scope: Message) -> None:
        self._bridge = bridge
        #: `None` ends the response, whether it is whole or not.
        self._output: asyncio.Queue[Message | None] = asyncio.Queue()
        self._waiting = 0
        self._is_whole = False
        # Some routers take the mount's prefix off the path, and some leave it on.
        path, prefix = scope["path"], scope.get("root_path", "")
        target = quote(path if path.startswith(prefix) else prefix + path)
        if query := scope["query_string"]:
            target += "?" + quote(query, safe="%&=+")
        peer, local = (scope.get(key) or (None,) for key in ("client", "server"))
        headers, is_secure = list(scope["headers"]), scope.get("scheme") == "https"
        with bridge as engine:
            self._io = engine.open_http(
                scope["method"], target, headers, (peer[0], local[0]), len(quote(prefix)), is_secure
            )
        bridge.links[self._io] = Link(self._write, self._end, self._head, self._leave)

    async def serve(self, receive: Receive, send: Send) -> None:
        reading = asyncio.create_task(self._read(receive))
        try:
            while message := await self._output.get():
                await send(message)
                was_full = self._waiting > HIGH_WATER
                self._waiting -= len(message.get("body", b""))
                if was_full and self._waiting <= HIGH_WATER:
                    with self._bridge as engine:
                        engine.set_writable(self._io, True)
        finally:
            self._bridge.disconnect(self._io)
            reading.cancel()

    async def _read(self, receive: Receive) -> None:
        """After the body, the only message left to come is the client's leaving."""
        try:
            while (message := await receive())["type"] == "http.request":
                with self._bridge as engine:
                    engine.receive(self._io, message.get("body", b""))
                    if not message.get("more_body"):
                        engine.receive_end(self._io)
        finally:
            self._bridge.disconnect(self._io)
            self._leave()

    def _head(self, status: int, headers: list[tuple[str, str]]) -> None:
        fields = [(name.encode(), value.encode()) for name, value in headers]
        self._is_whole = any(name == "content-length" and value != "0" for name, value in headers)
        self._output.put_nowait(
            {"type": "http.response.start", "status": status, "headers": fields}
        )

    def _write(self, body: bytes) -> None:
        more = not self._is_whole
        self._output.put_nowait({"type": "http.response.body", "body": body, "more_body": more})
        self._waiting += len(body)
        if self._waiting > HIGH_WATER:
            self._bridge.engine.set_writable(self._io, False)

    def _end(self) -> None:
        if not self._is_whole:
            self._output.put_nowait({"type": "http.response.body", "body": b""})
        self._leave()

    def _leave(self) -> None:
        self._output.put_nowait(None)
