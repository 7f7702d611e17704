"""A server's options and its life, from start to stop."""

import asyncio
import contextvars
import os
import sys
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack

from . import _process
from ._asgi import AsgiApp
from ._bridge import Bridge, Link
from ._catalog import Catalog
from ._hooks import Hooks
from ._native import Engine, dumps, loads
from ._spelling import Spelling, snake
from ._types import (
    AuthType,
    ConnectionHook,
    ErrorHook,
    JsonObject,
    Middleware,
    ServerOptions,
    Transport,
    TransportOptions,
)
from ._workers import AsyncFunction, as_async, settle, taking_up_to

_Middleware = TypeVar("_Middleware", bound=Middleware)
_ConnectionHook = TypeVar("_ConnectionHook", bound=ConnectionHook)
_ErrorHook = TypeVar("_ErrorHook", bound=ErrorHook)


class MCPServer(Catalog):
    """A server for every revision of the protocol, on stdio or HTTP."""

    def __init__(self, name: str | None = None, **options: Unpack[ServerOptions]) -> None:
        super().__init__()
        self._hooks = Hooks()
        self._options: JsonObject = {}
        self._current: Bridge | None = None
        self._url: str | None = None
        #: Ends when the transport has closed.
        self._serving: asyncio.Task[None] | None = None
        self._stopping: asyncio.Task[None] | None = None

        settings = merge({"name": name}, options)
        for key, add in (
            ("middleware", self.use),
            ("on_connect", self.on_connect),
            ("on_disconnect", self.on_disconnect),
            ("on_error", self.on_error),
        ):
            given = settings.pop(key, None) or ()
            for function in given if isinstance(given, Sequence) else [given]:
                add(function)
        self._rebuild(settings)
        _servers.add(self)

    def use(self, middleware: _Middleware) -> _Middleware:
        """Adds middleware, which sees every request and its result. The first is outermost."""
        self._hooks.middleware.append(as_async(middleware, thread=False))
        if self._current:
            self._current.engine.enable_middleware()
        return middleware

    def on_connect(self, hook: _ConnectionHook) -> _ConnectionHook:
        self._hooks.on_connect.append(taking_up_to(1, hook, thread=False))
        return hook

    def on_disconnect(self, hook: _ConnectionHook) -> _ConnectionHook:
        self._hooks.on_disconnect.append(taking_up_to(1, hook, thread=False))
        return hook

    def on_error(self, hook: _ErrorHook) -> _ErrorHook:
        """Takes the exceptions of handlers and hooks, which otherwise go to standard error."""
        self._hooks.on_error.append(taking_up_to(2, hook, thread=False))
        return hook

    @property
    def url(self) -> str | None:
        """The `/mcp` URL, while the server listens for HTTP."""
        return self._url

    def asgi_app(self) -> AsgiApp:
        """Serves MCP inside a FastAPI or Starlette app, under any prefix, with no `start`."""
        # Handlers must not inherit the context variables of whichever request came first.
        return AsgiApp(lambda: contextvars.Context().run(self._join_loop), self.stop)

    def metrics(self) -> JsonObject:
        """Counts and latencies by method and tool."""
        metrics: JsonObject = loads(self._bridge.engine.metrics())
        return metrics

    def run(self, transport: Transport | None = None, **options: Unpack[TransportOptions]) -> None:
        """Serves on a new event loop, until Ctrl-C, SIGTERM or the stdio client's leaving."""

        async def serve() -> None:
            await self.start(transport, **options)
            if self._url and self._bridge.engine.log_to_stderr:
                print(f"Serving at {self._url}", file=sys.stderr, flush=True)
            await self.serve()

        _process.run(serve)

    async def serve(
        self, transport: Transport | None = None, **options: Unpack[TransportOptions]
    ) -> None:
        """Serves on the running loop until the transport closes. Cancelling it calls `stop`."""
        await self.start(transport, **options)
        try:
            if self._serving:
                await asyncio.shield(self._serving)
        finally:
            await self.stop()
        await _process.termination.wait()

    async def start(
        self, transport: Transport | None = None, **options: Unpack[TransportOptions]
    ) -> Self:
        """Starts the transport and returns. It does nothing if that is running."""
        self._join_loop()
        if self._stopping:
            await asyncio.shield(self._stopping)
        settings = merge(self._options, {**options, "transport": transport})
        if settings != self._options:
            self._retire("change its options")
            self._rebuild(settings)
        if self._serving:
            return self
        bridge = self._join_loop()
        if bridge.engine.is_http:
            self._url = bridge.engine.attach_http()
        else:
            bridge.engine.attach_stdio()
            _process.print_promptly()
        self._serving = asyncio.create_task(self._finish(bridge, bridge.drive()))
        _process.termination.watch(self.stop)
        return self

    async def stop(self) -> None:
        """Ends streams, gives calls `limits.shutdown_grace_ms`, and closes the transport."""
        bridge = self._join_loop()
        self._stopping = self._stopping or asyncio.create_task(self._shut_down(bridge))
        await asyncio.shield(self._stopping)

    async def __aenter__(self) -> Self:
        return await self.start()

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def notify_resource_updated(self, uri: str) -> None:
        """Tells the clients that subscribed to `uri`, in every revision and on every transport."""
        with self._bridge.notifying() as engine:
            engine.notify_resource_updated(uri)

    def send_notification(self, method: str, params: Mapping[str, Any] | None = None) -> None:
        """Sends to every legacy client, and to the modern ones that listen for this change."""
        with self._bridge.notifying() as engine:
            engine.notify(method, dumps(params or {}))

    def send_sse_event(self, client_id: str, event: str, data: object) -> bool:
        """Sends an event to one 2024-11-05 stream, and gives whether that is open."""
        return self._send_event(str(client_id), event, data) > 0

    def broadcast(self, event: str, data: object) -> int:
        """Sends an event to every 2024-11-05 stream, and gives how many there are."""
        return self._send_event(None, event, data)

    def set_auth(self, type: AuthType, **options: Any) -> None:
        """Replaces the credentials from the next request on, for instance to rotate a key."""
        auth, spelling = {**options, "type": type}, Spelling()
        members, handler = _split_auth(auth)
        try:
            self._bridge.engine.set_auth(dumps(spelling.convert(members)))
        except ValueError as error:
            raise spelling.restore(error) from None
        self._options["auth"], self._hooks.auth = auth, handler

    async def handle_message(self, message: Mapping[str, Any] | str) -> JsonObject | None:
        """Serves one JSON-RPC message with no transport, session or auth, and gives its answer.

        A notification has none.
        """
        bridge, body = self._join_loop(), bytearray()
        ended = asyncio.get_running_loop().create_future()
        with bridge as engine:
            io = engine.handle_message(message if isinstance(message, str) else dumps(message))
        bridge.links[io] = Link(body.extend, lambda: settle(ended))
        try:
            await ended
        finally:
            bridge.disconnect(io)
        return loads(body.decode()) if body else None

    handle_request = handle_message

    def _send_event(self, client_id: str | None, event: str, data: object) -> int:
        text = data if isinstance(data, str) else dumps(data)
        with self._bridge.notifying() as engine:
            return engine.send_sse_event(client_id, event, text)

    async def _finish(self, bridge: Bridge, closed: asyncio.Future[None]) -> None:
        await closed
        if not self._stopping and bridge.engine.exit_on_close:
            await bridge.background.settled()
            _process.exit_soon()

    async def _shut_down(self, bridge: Bridge) -> None:
        try:
            await bridge.drain()
            if self._serving:
                await self._serving
            await bridge.background.settled()
        finally:
            self._forget_transport()

    def _forget_transport(self) -> None:
        self._serving = self._stopping = self._url = None
        _process.termination.forget(self.stop)

    # An engine's options, its loop and its random seed are fixed. To change one, the server
    # makes a new engine from what it has kept.

    @property
    def _bridge(self) -> Bridge:
        return self._current or self._rebuild(self._options)

    def _rebuild(self, options: JsonObject) -> Bridge:
        spelling, (auth, handler) = Spelling(), _split_auth(options.get("auth"))
        try:
            json = dumps(spelling.convert({**options, "auth": auth}))
            engine = Engine(json, bool(self._hooks.middleware))
        except ValueError as error:
            raise spelling.restore(error) from None
        self._register_all(engine)
        self._options, self._hooks.auth = options, handler
        self._current = Bridge(engine, self._handlers, self._hooks)
        return self._current

    def _retire(self, purpose: str) -> None:
        bridge = self._current
        is_live = bridge and bridge.loop and not bridge.loop.is_closed()
        if bridge and is_live and (self._serving or not bridge.engine.is_idle()):
            raise RuntimeError(f"The server is in use: stop it before you {purpose}")
        self._abandon()

    def _abandon(self) -> None:
        if self._current:
            self._current.loop = None
            self._current.engine.detach()
        self._current = None
        self._forget_transport()

    def _join_loop(self) -> Bridge:
        if self._bridge.loop not in (None, asyncio.get_running_loop()):
            self._retire("use it on another event loop")
        if self._bridge.loop is None:
            self._bridge.join_loop()
        return self._bridge


def merge(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> JsonObject:
    """Options in one spelling, with what `transport={"type": …}` holds moved to the top."""
    merged = dict(earlier)
    for key, value in later.items():
        if key == "transport" and isinstance(value, Mapping):
            rest = {name: inner for name, inner in value.items() if name != "type"}
            merged = merge(merged, {**rest, "transport": value.get("type")})
        elif value is not None:
            merged = {name: old for name, old in merged.items() if snake(name) != snake(key)}
            merged[key] = value
    return merged


def _split_auth(auth: Any) -> tuple[Any, AsyncFunction | None]:
    """The engine's part of the `auth` option, and the handler of custom auth."""
    if not isinstance(auth, Mapping) or auth.get("type") != "custom":
        return auth, None
    members = dict(auth)
    if not callable(handler := members.pop("handler", None)):
        raise TypeError("option auth.handler must be a function")
    return members, as_async(handler, thread=True)


def _after_fork() -> None:
    """A child must share neither its parent's session ids and keys, nor its connections."""
    for server in _servers:
        server._abandon()


_servers = weakref.WeakSet[MCPServer]()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
