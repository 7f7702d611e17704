"""Runs an engine on an event loop's thread. `Engine.turn` calls the `on_…` methods."""

import asyncio
import contextlib
import contextvars
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ._calls import Calls, Handler
from ._cluster import listen
from ._hooks import Background, Hooks
from ._native import Engine, dumps, loads
from ._watch import watch
from ._workers import as_async, settle


class Link(NamedTuple):
    """A connection whose bytes Python moves."""

    write: Callable[[bytes], object]
    end: Callable[[], object]
    head: Callable[[int, list[tuple[str, str]]], object] | None = None
    abort: Callable[[], object] | None = None


class Bridge:
    """`with bridge as engine:` gives input, from any thread, and then has the loop act on it."""

    def __init__(self, engine: Engine, handlers: Mapping[int, Handler], hooks: Hooks) -> None:
        self.engine = engine
        self.background = Background(hooks, engine.log_to_stderr)
        self.links: dict[int, Link] = {}
        self.loop: asyncio.AbstractEventLoop | None = None
        self._hooks = hooks
        self._calls = Calls(self, handlers, hooks.middleware)
        self._thread = 0
        #: Every turn runs in this, so that no call inherits another's context variables.
        self._context = contextvars.Context()
        self._is_flush_due = False
        self._timer: asyncio.TimerHandle | None = None
        self._drained: asyncio.Future[None] | None = None
        self._driving: tuple[asyncio.Future[None], Callable[[], object]] | None = None

    def __enter__(self) -> Engine:
        return self.engine

    def __exit__(self, *_: object) -> None:
        self.flush_soon()

    def join_loop(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._context = contextvars.copy_context()
        if self.engine.is_clustered:
            self._listen_to_cluster()

    @contextlib.contextmanager
    def notifying(self) -> Iterator[Engine]:
        """As `with bridge`. A worker that has had no request has no loop, but has replicas."""
        with self as engine:
            yield engine
        if engine.is_clustered and (self.loop is None or self.loop.is_closed()):
            self._listen_to_cluster()
            engine.turn_without_loop()

    def _listen_to_cluster(self) -> None:
        if waiter := self.engine.take_cluster_waiter():
            listen(waiter, self._deliver_reports)

    def _deliver_reports(self) -> None:
        with self as engine:
            engine.deliver_reports()

    def flush_soon(self) -> None:
        """The tasks that are ready run first. So handlers that end together share one write, and
        questions that are awaited together go out in one round."""
        if self._is_flush_due or (loop := self.loop) is None or loop.is_closed():
            return
        self._is_flush_due = True
        if threading.get_ident() == self._thread:
            loop.call_soon(self._flush, context=self._context)
        else:
            loop.call_soon_threadsafe(self._flush, context=self._context)

    def disconnect(self, io: int) -> None:
        """The peer of a link has gone."""
        if self.links.pop(io, None):
            with self as engine:
                engine.closed(io)

    def drive(self) -> asyncio.Future[None]:
        """Runs the driver that the engine has attached, until that has finished."""
        finished = asyncio.get_running_loop().create_future()
        self._driving = finished, self._context.copy().run(watch, self.engine, self._read)
        self.flush_soon()
        return finished

    async def drain(self) -> None:
        """Shuts the engine down, and waits for its calls to end."""
        self._drained = asyncio.get_running_loop().create_future()
        with self as engine:
            engine.shutdown()
        await self._drained

    def _flush(self) -> None:
        self._is_flush_due = False
        self.engine.turn(self._calls, self, False, False)

    def _read(self, timer_fired: bool = False) -> None:
        self.engine.turn(self._calls, self, True, timer_fired)
        if self._calls.running:
            # Handlers that never wait are then answered in the loop's very next pass.
            self.flush_soon()

    def on_deadline(self, delay_ms: int) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(delay_ms / 1000, self._read, True)

    def on_head(self, io: int, status: int, headers: list[tuple[str, str]]) -> None:
        if (link := self.links.get(io)) and link.head:
            link.head(status, headers)

    def on_write(self, io: int, data: bytes) -> None:
        if link := self.links.get(io):
            link.write(data)

    def on_end(self, io: int) -> None:
        if link := self.links.pop(io, None):
            link.end()

    def on_abort(self, io: int) -> None:
        if link := self.links.pop(io, None):
            (link.abort or link.end)()

    def on_log(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def on_fetch_keys(self, url: str) -> None:
        self.background.start(self._fetch_keys(url))

    async def _fetch_keys(self, url: str) -> None:
        from ._keys import fetch

        try:
            self.engine.keys_fetched(url, True, await as_async(fetch, thread=True)(url))
        except Exception as error:
            self.engine.keys_fetched(url, False, str(error))
        self.flush_soon()

    def on_connection(self, connection: str, is_open: bool) -> None:
        self.background.connection_changed(loads(connection), is_open)

    def on_authenticate(
        self, io: int, method: str, url: str, headers: list[tuple[str, str]]
    ) -> None:
        request = {"method": method, "url": url, "headers": dict(headers)}
        self.background.start(self._authenticate(io, request))

    async def _authenticate(self, io: int, request: dict[str, Any]) -> None:
        try:
            verdict = await self._hooks.auth(request) if self._hooks.auth else False
            self.engine.authenticated(io, dumps(verdict))
        except Exception as error:
            self.engine.authenticated(io, "false")
            self.background.report("The auth handler failed", error)
        self.flush_soon()

    def on_drained(self) -> None:
        if self._drained:
            settle(self._drained)

    def on_finished(self) -> None:
        if self._driving:
            (finished, unwatch), self._driving = self._driving, None
            unwatch()
            self.engine.detach()
            settle(finished)
