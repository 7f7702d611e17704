"""What serving does to the process as a whole: signals, standard output and exit."""

import asyncio
import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

#: How long a process has for its own cleanup once its stdio client has gone.
EXIT_SECONDS = 3

Stop = Callable[[], Awaitable[None]]


class _Terminated(SystemExit):
    """Ends the event loop, with status 0, once SIGTERM has stopped every server."""


class Termination:
    """Stops the servers of the main thread on SIGTERM, unless the program handles that itself."""

    def __init__(self) -> None:
        self._stoppers: set[Stop] = set()
        self._task: asyncio.Task[None] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    def watch(self, stop: Stop) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        self._stoppers.add(stop)
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            if sys.platform != "win32":
                # Only this makes a signal on any thread wake the loop. It does not do the work,
                # since a forked child's signal would reach it too.
                self._loop = asyncio.get_running_loop()
                self._loop.add_signal_handler(signal.SIGTERM, lambda: None)
            signal.signal(signal.SIGTERM, self._on_signal)

    def forget(self, stop: Stop) -> None:
        self._stoppers.discard(stop)
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and not self._stoppers and signal.getsignal(signal.SIGTERM) == self._on_signal:
            if self._loop:
                self._loop.remove_signal_handler(signal.SIGTERM)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    async def wait(self) -> None:
        """Holds a task back until the exit cancels it, so that its cleanup is not cut short."""
        if self._task and self._task.get_loop() is asyncio.get_running_loop():
            await asyncio.Event().wait()

    def _on_signal(self, *_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if loop := asyncio._get_running_loop():
            loop.call_soon_threadsafe(self._begin)
        else:
            signal.raise_signal(signal.SIGTERM)

    def _begin(self) -> None:
        def leave() -> None:
            raise _Terminated(0)

        async def stop_all() -> None:
            await asyncio.gather(*(stop() for stop in self._stoppers))
            asyncio.get_running_loop().call_soon(leave)

        self._task = asyncio.create_task(stop_all())


termination = Termination()


def run(serve: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """asyncio turns the first Ctrl-C into a cancellation, and the second into an exception."""
    if asyncio._get_running_loop():
        raise RuntimeError("An event loop is running: use `await server.serve()`, not run()")
    with contextlib.suppress(KeyboardInterrupt, _Terminated):
        asyncio.run(serve())


def print_promptly() -> None:
    """Standard output now leads to the log, where a line should not wait in a buffer."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)


def exit_soon() -> None:
    """Leaves no orphan, even if a thread or a task would keep the interpreter running."""

    def leave() -> None:
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
            print("[mcp] Exiting: the client has gone (exit_on_close)", file=sys.stderr, flush=True)
        os._exit(0)

    timer = threading.Timer(EXIT_SECONDS, leave)
    timer.daemon = True
    timer.start()
