"""Calls the user's hooks. A hook that fails is reported, and the server carries on."""

import asyncio
import sys
import traceback
from collections.abc import Coroutine
from typing import Any

from ._native import fault_record
from ._workers import AsyncFunction

#: How long `stop()` waits for hooks, and for cancelled handlers that are cleaning up.
SETTLE_SECONDS = 5


class Hooks:
    def __init__(self) -> None:
        self.middleware: list[AsyncFunction] = []
        self.on_connect: list[AsyncFunction] = []
        self.on_disconnect: list[AsyncFunction] = []
        self.on_error: list[AsyncFunction] = []
        self.auth: AsyncFunction | None = None


class Background:
    """The tasks that no call waits for."""

    def __init__(self, hooks: Hooks, log_to_stderr: bool) -> None:
        self._hooks = hooks
        self._log_to_stderr = log_to_stderr
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        self.adopt(asyncio.create_task(work))

    def adopt(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def settled(self) -> None:
        if others := self._tasks - {asyncio.current_task()}:
            await asyncio.wait(others, timeout=SETTLE_SECONDS)

    def connection_changed(self, connection: dict[str, Any], is_open: bool) -> None:
        for hook in self._hooks.on_connect if is_open else self._hooks.on_disconnect:
            self.call("on_connect" if is_open else "on_disconnect", hook, connection)

    def call(self, name: str, hook: AsyncFunction, *args: object) -> None:
        async def run() -> None:
            try:
                await hook(*args)
            except Exception as error:
                self.report(f"{name} failed", error)

        self.start(run())

    def report(
        self, summary: str, error: BaseException | None, reference: str | None = None
    ) -> None:
        async def run(hook: AsyncFunction) -> None:
            details = {"summary": summary, "reference": reference}
            try:
                await hook(RuntimeError(summary) if error is None else error, details)
            except Exception as failure:
                self.print(summary, error, reference)
                self.print("on_error failed", failure)

        if not self._hooks.on_error:
            self.print(summary, error, reference)
        for hook in self._hooks.on_error:
            self.start(run(hook))

    def print(
        self, summary: str, error: BaseException | None, reference: str | None = None
    ) -> None:
        if self._log_to_stderr:
            trace = None if error is None else "".join(traceback.format_exception(error)).rstrip()
            record = fault_record(summary, reference, trace, sys.stderr.isatty())
            print(record, file=sys.stderr, flush=True)
