"""Runs plain functions in threads, so that one that blocks holds up no other call.

The threads of `concurrent.futures` are joined at exit, where one stuck handler would keep the
process alive after its client has gone. These are daemons.
"""

import asyncio
import contextlib
import contextvars
import functools
import inspect
import os
import queue
import threading
from collections.abc import Awaitable, Callable
from typing import Any

MAX_THREADS = 64

Function = Callable[..., Any]
AsyncFunction = Callable[..., Awaitable[Any]]
#: What a function returned, or what it raised. A future cannot carry every exception itself.
_Ending = asyncio.Future[tuple[Any, BaseException | None]]


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs = queue.SimpleQueue[tuple[Callable[[], Any], _Ending]]()
        self._lock = threading.Lock()
        self._threads = self._unfinished = 0

    async def run(self, job: Callable[[], Any]) -> Any:
        ending: _Ending = asyncio.get_running_loop().create_future()
        with self._lock:
            if self._threads <= self._unfinished and self._threads < MAX_THREADS:
                threading.Thread(target=self._work, name="mcp-worker", daemon=True).start()
                self._threads += 1
            self._unfinished += 1
        self._jobs.put((job, ending))
        value, error = await ending
        if error is not None:
            raise error
        return value

    def _work(self) -> None:
        while True:
            self._do(*self._jobs.get())

    def _do(self, job: Callable[[], Any], ending: _Ending) -> None:
        value = error = None
        try:
            value = None if ending.cancelled() else job()
        except BaseException as raised:
            error = raised
        with self._lock:
            self._unfinished -= 1
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            ending.get_loop().call_soon_threadsafe(settle, ending, (value, error))


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


def settle(future: asyncio.Future[Any], value: object = None) -> None:
    """Gives a future its result, unless whoever awaited it has stopped waiting."""
    if not future.done():
        future.set_result(value)


def as_async(function: Function, *, thread: bool) -> AsyncFunction:
    """Any callable as an async one. `thread` says where a plain function runs."""
    if not callable(function):
        raise TypeError(f"expected a function, not {type(function).__name__}")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a generator cannot be a handler: return the whole result")
    if any(map(inspect.iscoroutinefunction, (function, type(function).__call__))):
        return function

    async def call(*args: Any, **keywords: Any) -> Any:
        job = functools.partial(contextvars.copy_context().run, function, *args, **keywords)
        value = await _pool.run(job) if thread else function(*args, **keywords)
        return await value if inspect.isawaitable(value) else value

    return call


def taking_up_to(count: int, function: Function, *, thread: bool) -> AsyncFunction:
    """As `as_async`, for a callback that may leave out the last of its `count` parameters."""
    call = as_async(function, thread=thread)
    try:
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
    except ValueError:  # Some built-in functions have no signature.
        return call
    taken = sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
    if taken >= count or inspect.Parameter.VAR_POSITIONAL in kinds:
        return call
    return lambda *args: call(*args[:taken])
