"""Tells an event loop when a driver has I/O to do."""

import asyncio
import contextlib
import contextvars
import os
import sys
import threading
from collections.abc import Callable

from ._native import Engine


def watch(engine: Engine, on_ready: Callable[[], None]) -> Callable[[], object]:
    """Calls `on_ready` on the running loop, in the current context. Returns what stops that."""
    loop = asyncio.get_running_loop()
    if sys.platform != "win32" and not os.environ.get("MCP_SDK_PORTABLE"):
        descriptor = engine.descriptor()
        loop.add_reader(descriptor, on_ready)
        return lambda: loop.remove_reader(descriptor)

    # Windows has no descriptor to watch. The thread ends when the driver is detached.
    waiter, context = engine.take_waiter(), contextvars.copy_context()

    def wait() -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            while waiter.wait():
                loop.call_soon_threadsafe(on_ready, context=context)

    threading.Thread(target=wait, name="mcp-waker", daemon=True).start()
    return lambda: None
