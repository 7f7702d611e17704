"""Runs one client engine. `ClientEngine.turn` calls the `on_…` methods."""

import asyncio
import contextvars
from collections.abc import Mapping
from typing import Any, cast

from .._errors import McpError
from .._hooks import Background, Hooks
from .._native import ClientEngine, dumps, loads
from .._server import MCPServer
from .._spelling import Spelling, snake
from .._types import JsonObject
from .._workers import AsyncFunction, settle, taking_up_to
from .channel import Channel, HttpRequest, Memory
from .types import ClientError, Command, RequestOptions

Target = MCPServer | str | Command

_UNREADABLE = {"kind": "protocol", "code": -32000, "message": "The server's error is unreadable"}
#: A plain function that answers a question may block, as `input()` does.
_ANSWERERS = ("on_elicit", "on_sample", "on_roots")


class Connection:
    """`with connection as engine:` gives input, and then has the loop act on it."""

    def __init__(self, target: Target, options: Mapping[str, Any]) -> None:
        self.server: JsonObject | None = None
        self._loop = asyncio.get_running_loop()
        self._context = contextvars.copy_context()
        #: Its result is why connecting failed, if it did.
        self.opened: asyncio.Future[ClientError | None] = self._loop.create_future()
        self.closed: asyncio.Future[None] = self._loop.create_future()
        self._requests: dict[int, asyncio.Future[tuple[bool, str]]] = {}
        self._listeners: dict[int, dict[str, AsyncFunction]] = {}
        self._questions: dict[int, asyncio.Task[None]] = {}
        self._closing: asyncio.Task[None] | None = None
        self._is_turn_due = False
        self._timer: asyncio.TimerHandle | None = None

        rest = {key: value for key, value in options.items() if value is not None}
        self._handlers = {
            name: taking_up_to(
                2 if name == "on_notification" else 1, function, thread=name in _ANSWERERS
            )
            for name, function in rest.items()
            if name.startswith("on_")
        }
        hooks = Hooks()
        if on_error := self._handlers.get("on_error"):
            hooks.on_error.append(lambda error, _: on_error(error))
        self._background = Background(hooks, log_to_stderr=True)

        ssl_context = rest.pop("ssl_context", None)
        self._engine = self._new_engine(target, rest)
        self._channel = self._open(target, ssl_context)
        self._turn_soon()

    def _new_engine(self, target: Target, options: JsonObject) -> ClientEngine:
        # The engine learns only which handlers there are.
        settings = {
            **{
                name: name in self._handlers or value
                for name, value in options.items()
                if name not in ("on_error", "on_close")
            },
            "url": target if isinstance(target, str) else None,
            "restartable": isinstance(target, Command),
        }
        spelling = Spelling()
        try:
            return ClientEngine(dumps(spelling.convert(settings)))
        except ValueError as error:
            raise spelling.restore(error) from None

    def _open(self, target: Target, ssl_context: Any) -> Channel:
        if isinstance(target, MCPServer):
            return Memory(self, target._join_loop())
        if isinstance(target, str):
            from .http import Http

            return Http(self, target, ssl_context)
        if isinstance(target, Command):
            from .child import Child

            return Child(self, target)
        raise TypeError("The target must be an MCPServer, a URL or a Command")

    def __enter__(self) -> ClientEngine:
        return self._engine

    def __exit__(self, *_: object) -> None:
        self._turn_soon()

    def _turn_soon(self) -> None:
        if not self._is_turn_due:
            self._is_turn_due = True
            self._loop.call_soon(self._turn, context=self._context)

    def _turn(self) -> None:
        self._is_turn_due = False
        if self._timer:
            self._timer.cancel()
        delay_ms = self._engine.turn(self)
        if delay_ms is not None:
            self._timer = self._loop.call_later(delay_ms / 1000, self._turn)

    async def request(
        self, method: str, params: Mapping[str, Any], options: RequestOptions, all_pages: bool
    ) -> JsonObject:
        if unknown := options.keys() - RequestOptions.__annotations__.keys():
            raise TypeError(f"unknown option {min(unknown)}: a tool's arguments go in one dict")
        timeout = options.get("timeout_ms")
        if timeout is not None and timeout <= 0:
            raise ValueError("timeout_ms must be more than 0")
        given = {"on_progress": options.get("on_progress"), "on_task": options.get("on_task")}
        listeners = {name: taking_up_to(1, it, thread=False) for name, it in given.items() if it}
        json = dumps({**params, "_meta": options["meta"]} if "meta" in options else params)
        with self as engine:
            request = engine.request(method, json, timeout, "on_progress" in listeners, all_pages)
        self._requests[request] = self._loop.create_future()
        self._listeners[request] = listeners
        try:
            succeeded, text = await self._requests[request]
        except asyncio.CancelledError:
            with self as engine:
                engine.cancel(request)
            raise
        finally:
            del self._requests[request], self._listeners[request]
        if not succeeded:
            raise ClientError(loads(text))
        return cast(JsonObject, loads(text))

    def on_write(self, line: bytes) -> None:
        self._channel.write(line)

    def on_restart(self) -> None:
        self._channel.restart()

    def on_http(self, exchange: int, request: HttpRequest) -> None:
        self._channel.request(exchange, request)

    def on_abort(self, exchange: int) -> None:
        self._channel.abort(exchange)

    def on_connected(self, server: str) -> None:
        self.server = self._parse(server)
        settle(self.opened)

    def on_finished(self, request: int, result: tuple[bool, str]) -> None:
        if request in self._requests:
            settle(self._requests[request], result)

    def on_progress(self, request: int, params: str) -> None:
        self._tell_caller(request, "on_progress", params)

    def on_task(self, request: int, task: str) -> None:
        self._tell_caller(request, "on_task", task)

    def on_tell(self, callback: str, arguments: str) -> None:
        if args := self._parse(arguments):
            self._tell(snake(callback), *args)

    def on_question(self, question: int, callback: str, params: str) -> None:
        task = self._loop.create_task(self._answer(question, snake(callback), params))
        self._questions[question] = task
        task.add_done_callback(lambda _: self._questions.pop(question))

    def on_withdrawn(self, question: int) -> None:
        if task := self._questions.get(question):
            task.cancel()

    def on_diagnostic(self, message: str) -> None:
        self._background.report(message, None)

    def on_closed(self, cause: str | None) -> None:
        error = ClientError(self._parse(cause) or _UNREADABLE) if cause else None
        self._closing = self._loop.create_task(self._finish(error))

    def _parse(self, json: str) -> Any:
        """A number too long for Python must not stop the delivery of other events."""
        try:
            return loads(json)
        except ValueError as error:
            self._background.report("The server sent an unreadable value", error)
            return {}

    def _tell(self, name: str, *args: object) -> None:
        if listener := self._handlers.get(name):
            self._background.call(name, listener, *args)

    def _tell_caller(self, request: int, name: str, json: str) -> None:
        if listener := self._listeners.get(request, {}).get(name):
            self._background.call(name, listener, self._parse(json))

    async def _answer(self, question: int, name: str, params: str) -> None:
        try:
            is_error, json = False, dumps(await self._handlers[name](loads(params)))
        except McpError as error:
            is_error, json = True, dumps(error._to_dict())
        except Exception as error:
            # As on a server, only an `McpError` is meant for the other side.
            self._background.report(f"{name} failed", error)
            is_error, json = True, dumps({"message": "The client's handler failed"})
        with self as engine:
            engine.answer(question, is_error, json)

    async def _finish(self, cause: ClientError | None) -> None:
        try:
            await self._channel.close()
        finally:
            if self.opened.done():
                self._tell("on_close", cause)
            settle(self.opened, cause)
            # After the first step of `on_close`, which was scheduled earlier.
            settle(self.closed)
