import asyncio
import inspect
import os

import pytest
import uvloop

from chainlesschain_mcp import MCPServer


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs an async test on a new loop, which is uvloop where the `loop` fixture says so."""
    test, given = pyfuncitem.obj, pyfuncitem.funcargs
    if not inspect.iscoroutinefunction(test):
        return None
    arguments = {name: given[name] for name in inspect.signature(test).parameters}
    run = uvloop.run if given.get("loop") == "uvloop" else asyncio.run
    run(asyncio.wait_for(test(**arguments), 60))
    return True


@pytest.fixture(params=["asyncio", "uvloop", "waker thread"])
def loop(request, monkeypatch):
    if request.param == "waker thread":
        monkeypatch.setenv("MCP_SDK_PORTABLE", "1")
    return request.param


@pytest.fixture(params=["2026-07-28", "2025-11-25"])
def revision(request):
    return request.param


@pytest.fixture
def server():
    return MCPServer("test", port=0, rate_limit=False)


@pytest.fixture(autouse=True)
def _default_buffering(monkeypatch):
    for name in {"PYTHONUNBUFFERED", "MCP_SDK_PORTABLE"} & set(os.environ):
        monkeypatch.delenv(name)
