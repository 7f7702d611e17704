"""Runs handlers and middleware, and turns what they return or raise into outcomes."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ._context import Context
from ._errors import Invalid, McpError, ToolError, Unserializable
from ._native import Request, dumps
from ._questions import InputRequired
from ._run import Run
from ._workers import AsyncFunction

if TYPE_CHECKING:
    from ._bridge import Bridge

Invoke = Callable[[dict[str, Any], Context], Awaitable[Any]]


class Handler(NamedTuple):
    """The part of a definition that stays in Python."""

    invoke: Invoke
    completers: Mapping[str, AsyncFunction]

    def complete(self, asked: dict[str, Any], ctx: Context) -> Awaitable[Any]:
        return self.completers[asked["name"]](asked["value"], asked["arguments"], ctx)


class Calls:
    def __init__(
        self, bridge: Bridge, handlers: Mapping[int, Handler], middleware: Sequence[AsyncFunction]
    ) -> None:
        self.running: dict[int, Run] = {}
        self._bridge = bridge
        self._handlers = handlers
        self._middleware = middleware
        #: Exceptions, until the engine has given each its reference.
        self._raised: dict[int, BaseException] = {}

    def on_call(self, call: int, request: Request, handler_id: int, is_completion: bool) -> None:
        # Middleware and the handler inside it share one run.
        if run := self.running.get(call):
            run.request = request
        else:
            run = self.running[call] = Run(self._bridge, call, request)
        handler = self._handlers.get(handler_id)
        invoke = _removed if not handler else handler.complete if is_completion else handler.invoke
        run.active += 1
        run.handler_task = run.loop.create_task(
            self._execute(run, invoke, False), context=run.variables
        )

    def on_intercept(self, call: int, request: Request) -> None:
        run = self.running[call] = Run(self._bridge, call, request)
        run.active += 1
        work = self._execute(run, lambda _, ctx: self._intercept(0, run, ctx), True)
        run.middleware_task = run.loop.create_task(work)

    def on_result(self, call: int, waiter: int, result: tuple[bool, str]) -> None:
        if run := self.running.get(call):
            run.settle(waiter, result)

    def on_cancel(self, call: int, reason: str) -> None:
        self._raised.pop(call, None)
        if run := self.running.pop(call, None):
            run.cancel(reason)

    def on_diagnostic(self, message: str, call: int | None, reference: str | None) -> None:
        error = None if call is None else self._raised.pop(call, None)
        self._bridge.background.report(message, error, reference)

    async def _intercept(self, index: int, run: Run, ctx: Context) -> Any:
        if index == len(self._middleware):
            run.variables = contextvars.copy_context()
            return await run.proceed()
        inner: Any = None

        async def call_next() -> Any:
            nonlocal inner
            try:
                inner = await self._intercept(index + 1, run, ctx)
            except Exception as error:
                inner = error
                raise
            return inner

        result = await self._middleware[index](ctx, call_next)
        if result is None and isinstance(inner, Exception):
            raise inner
        return inner if result is None else result

    async def _execute(self, run: Run, invoke: Invoke, is_middleware: bool) -> None:
        value = error = None
        try:
            try:
                arguments = run.request.arguments()
            except ValueError as cause:
                raise Invalid(("", str(cause))) from None
            value = await invoke(arguments, Context(run))
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as raised:
            # Even `sys.exit()` in a library, or a stray cancellation, ends only this call.
            error = raised
        if run.is_cancelled:
            return
        run.active -= 1
        if not run.active:
            del self.running[run.id]
            run.drop_waiters()

        engine = self._bridge.engine
        try:
            if error is not None:
                self._fail(run.id, is_middleware, error)
            elif type(value) is InputRequired:
                engine.end(run.id, is_middleware, "input_required", value._json)
            else:
                engine.succeed(run.id, is_middleware, value)
        except Unserializable as cause:
            engine.end(run.id, is_middleware, "unserializable", str(cause))
        except BaseException as cause:
            # It came from the value's own code, and its message may be private.
            self._fail(run.id, is_middleware, cause)
        self._bridge.flush_soon()

    def _fail(self, call: int, is_middleware: bool, raised: BaseException) -> None:
        end, error = self._bridge.engine.end, raised
        # A task group wraps what its one failed task raised.
        while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
            error = error.exceptions[0]
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            # The program cancelled the task, as it does to all of them at exit. That is no fault.
            end(call, is_middleware, "error", dumps({"message": "The call was cancelled"}))
        elif isinstance(error, ToolError):
            end(call, is_middleware, "tool_error", str(error))
        elif isinstance(error, McpError):
            end(call, is_middleware, "error", dumps(error._to_dict()))
        elif isinstance(error, Invalid):
            issues = [{"path": path, "message": message} for path, message in error.issues]
            end(call, is_middleware, "invalid_arguments", dumps(issues))
        else:
            self._raised[call] = raised
            end(call, is_middleware, "exception", str(error) or type(error).__name__)


async def _removed(*_: object) -> None:
    raise ToolError("It was removed just after the request arrived")
