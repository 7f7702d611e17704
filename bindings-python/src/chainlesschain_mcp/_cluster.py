"""Brings what other replicas say to an engine, whichever loop it has, or none."""

import threading
import weakref
from collections.abc import Callable

from ._native import Waiter


def listen(waiter: Waiter, on_reports: Callable[[], None]) -> None:
    """Calls a method on a thread of its own, which ends when the method's object does."""
    method = weakref.WeakMethod(on_reports)

    def wait() -> None:
        while waiter.wait() and (deliver := method()):
            deliver()
            del deliver

    threading.Thread(target=wait, name="mcp-cluster", daemon=True).start()
