"""The Python side of one call: its tasks, and what they are waiting for."""

from __future__ import annotations

import asyncio
import contextvars
from typing import TYPE_CHECKING, Any, cast

from ._errors import McpError
from ._native import Request, loads
from ._workers import settle

if TYPE_CHECKING:
    from ._bridge import Bridge

#: Waiters are numbered from 1, as questions; this one is middleware's `call_next()`.
PROCEEDING = 0


class Run:
    # Most calls never change these, so they are not set for each.
    #: How many of the middleware and the handler are running.
    active = 0
    is_cancelled = False
    middleware_task: asyncio.Task[None] | None = None
    handler_task: asyncio.Task[None] | None = None
    #: Carries context variables from the middleware to the handler.
    variables: contextvars.Context | None = None
    _waiters: dict[int, asyncio.Future[tuple[bool, str]]] | None = None
    _last_question = 0

    def __init__(self, bridge: Bridge, call: int, request: Request) -> None:
        self.bridge = bridge
        self.loop = cast("asyncio.AbstractEventLoop", bridge.loop)
        self.id = call
        self.request = request

    async def ask(self, question: str) -> Any:
        if asyncio.get_running_loop() is not self.loop:
            # A handler in a worker thread asks with `asyncio.run`.
            asking = asyncio.run_coroutine_threadsafe(self.ask(question), self.loop)
            return await asyncio.wrap_future(asking)
        self._check_open()
        self._last_question += 1
        with self.bridge as engine:
            engine.ask(self.id, self._last_question, question)
        return await self._wait(self._last_question)

    async def proceed(self) -> Any:
        self._check_open()
        if self._waiters and PROCEEDING in self._waiters:
            raise RuntimeError("call_next() was called again before it had a result")
        with self.bridge as engine:
            engine.proceed(self.id)
        return await self._wait(PROCEEDING)

    def _check_open(self) -> None:
        if self.is_cancelled:
            raise asyncio.CancelledError
        if not self.active:
            raise RuntimeError("The call has already ended")

    async def _wait(self, number: int) -> Any:
        waiters = self._waiters = self._waiters or {}
        waiters[number] = self.loop.create_future()
        try:
            succeeded, text = await waiters[number]
        finally:
            del waiters[number]
        if not succeeded:
            raise McpError._from_json(text)
        return loads(text)

    def settle(self, number: int, result: tuple[bool, str]) -> None:
        if self._waiters and number in self._waiters:
            settle(self._waiters[number], result)

    def drop_waiters(self) -> None:
        if self._waiters:
            for waiter in self._waiters.values():
                waiter.cancel()

    def cancel(self, reason: str) -> None:
        self.is_cancelled = True
        for task in filter(None, (self.handler_task, self.middleware_task)):
            task.cancel(reason)
            self.bridge.background.adopt(task)
        self.drop_waiters()
