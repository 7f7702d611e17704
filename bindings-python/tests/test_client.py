import asyncio
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from support import FIXTURE, PRELUDE, ROOT, text

from chainlesschain_mcp import SUPPORTED_PROTOCOL_VERSIONS, Client, ClientError, Command, McpError


def program(source, **options):
    return Command(sys.executable, ["-c", PRELUDE + source], **options)


@asynccontextmanager
async def reach(server, transport, **options):
    if transport == "memory":
        async with Client(server, **options) as client:
            yield client
    else:
        await server.start("http")
        url = f"{server.url}/v1/sse" if transport == "sse" else server.url
        async with server, Client(url, **options) as client:
            yield client


@pytest.mark.parametrize(
    ("transport", "version"),
    [
        *((way, version) for way in ("memory", "http") for version in SUPPORTED_PROTOCOL_VERSIONS),
        ("sse", "2024-11-05"),
    ],
)
async def test_a_call_with_progress_logs_and_a_question(server, transport, version):
    @server.tool
    async def work(size: int, ctx) -> str:
        ctx.progress(1, 2)
        ctx.log("info", {"step": 1})
        answer = await ctx.sample("Hello", max_tokens=5)
        return answer["content"]["text"] * size

    async def sample(params):
        content = {"type": "text", "text": f"é{params['maxTokens']}"}
        return {"role": "assistant", "model": "m", "content": content}

    progress, logs = [], []
    options = {"protocol_version": version, "on_sample": sample, "on_log": logs.append}
    async with reach(server, transport, **options) as client:
        assert client.protocol_version == version
        result = await client.call_tool("work", {"size": 500_000}, on_progress=progress.append)
    assert text(result) == "é5" * 500_000
    assert [(step["progress"], step["total"]) for step in progress] == [(1, 2)]
    assert [entry["data"] for entry in logs] == [{"step": 1}]


@pytest.mark.parametrize("transport", ["memory", "http"])
async def test_a_task_is_followed_and_cancelled(server, transport):
    stopped = asyncio.Event()

    @server.tool(task="required")
    async def where(ctx) -> str:
        ctx.progress(1, 2)
        return (await ctx.roots())[0]["uri"]

    async def wait(_, ctx):
        ctx.progress(1)
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    server.add_tool(name="wait", task=True, handler=wait)
    progress, tasks = [], []
    async with reach(server, transport, on_roots=lambda: [{"uri": "file:///a"}]) as client:
        result = await client.call_tool("where", on_progress=progress.append, on_task=tasks.append)
        assert (text(result), progress) == ("file:///a", [{"progress": 1, "total": 2}])
        assert await client.task_result(tasks[0]["taskId"]) == result

        call = asyncio.create_task(client.call_tool("wait", on_task=lambda: call.cancel()))
        await stopped.wait()


async def test_overlapping_requests_each_get_their_answer(server, loop):
    server.add_tool(name="echo", handler=lambda args: args["text"])
    async with reach(server, "http") as client:
        for _ in range(2):
            calls = [client.call_tool("echo", {"text": str(index)}) for index in range(40)]
            assert list(map(text, await asyncio.gather(*calls))) == list(map(str, range(40)))


async def test_failures_say_where_they_came_from(server):
    @server.method("refuse")
    def refuse():
        raise McpError(4001, "No", {"why": "asked"})

    server.add_tool(name="hang", handler=lambda: asyncio.Event().wait())
    async with reach(server, "http") as client:
        with pytest.raises(ClientError, match="No") as remote:
            await client.request("refuse")
        with pytest.raises(ClientError) as timeout:
            await client.call_tool("hang", timeout_ms=50)
    with pytest.raises(ClientError) as closed:
        await client.ping()
    error = remote.value
    assert (error.kind, error.code, error.data) == ("remote", 4001, {"why": "asked"})
    assert (timeout.value.kind, closed.value.kind) == ("timeout", "connection")


async def test_a_handler_that_raises_keeps_its_message_from_the_server(server):
    errors = []
    server.add_tool(name="ask", handler=lambda _, ctx: ctx.roots())
    options = {"on_roots": lambda: {}["secret"], "on_error": errors.append}
    async with Client(server, protocol_version="2025-11-25", **options) as client:
        with pytest.raises(ClientError) as raised:
            await client.call_tool("ask")
    assert "secret" not in str(raised.value)
    assert isinstance(errors[0], KeyError)


async def test_mistakes_are_named(server):
    with pytest.raises(ValueError, match=r"on_elict is unknown.* on_elicit"):
        await Client(server, on_elict=print).connect()
    with pytest.raises(ValueError, match="protocol_version must be one of"):
        await Client(server, protocol_version="1").connect()
    with pytest.raises(TypeError, match="target must be"):
        await Client(["python"]).connect()
    with pytest.raises(RuntimeError, match="not connected"):
        await Client(server).ping()
    async with Client(server) as client:
        with pytest.raises(TypeError, match="unknown option query"):
            await client.call_tool("search", query="a")


async def test_a_server_that_cannot_be_reached():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        for target, problem in [
            (f"http://127.0.0.1:{unlistening.getsockname()[1]}/mcp", "refused"),
            (Command(ROOT / "no-such-program"), "Cannot start .*no-such-program"),
            (program("sys.exit(3)"), "exited with code 3"),
        ]:
            with pytest.raises(ClientError, match=problem):
                await Client(target).connect()


async def test_a_child_process(loop, revision):
    answer = {"action": "accept", "content": {"name": "Ada"}}
    fixture = Command(FIXTURE[0], [FIXTURE[1], "stdio"])
    async with Client(fixture, protocol_version=revision, on_elicit=lambda: answer) as client:
        assert text(await client.call_tool("ask_twice", {"together": True})) == "Ada and Ada"
        ref = {"type": "ref/prompt", "name": "test_prompt_with_arguments"}
        found = await client.complete({"ref": ref, "argument": {"name": "arg1", "value": "r"}})
        assert found["completion"]["values"] == ["rome"]


async def test_a_child_that_stops_reading_is_given_up(monkeypatch):
    monkeypatch.setattr("chainlesschain_mcp._client.child.MAX_UNREAD", 1000)
    monkeypatch.setattr("chainlesschain_mcp._client.child.GRACE_SECONDS", 0.1)
    ping = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}'
    asks_without_reading = Command(sys.executable, ["-c", f"while True: print({ping!r})"])
    with pytest.raises(ClientError, match="stopped reading"):
        await Client(asks_without_reading, protocol_version="2025-11-25").connect()


async def test_a_child_inherits_no_secrets_and_a_stubborn_one_is_ended(monkeypatch):
    monkeypatch.setenv("SECRET", "1")
    monkeypatch.setattr("chainlesschain_mcp._client.child.GRACE_SECONDS", 0.5)
    source = """
import signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
server.add_tool(name="about", handler=lambda: {"pid": os.getpid(), "names": list(os.environ)})
server.run(exit_on_close=False)
time.sleep(600)
"""
    async with Client(program(source, env={"GIVEN": "1"})) as client:
        about = (await client.call_tool("about"))["structuredContent"]
    assert {"GIVEN", "SECRET"} & set(about["names"]) == {"GIVEN"}
    with pytest.raises(ProcessLookupError):
        os.kill(about["pid"], 0)


async def test_a_child_that_dies_fails_its_calls():
    causes = []
    source = 'server.add_tool(name="die", handler=lambda: os._exit(7)).run()'
    async with Client(program(source), on_close=causes.append) as client:
        with pytest.raises(ClientError, match="exited with code 7"):
            await client.call_tool("die")
    assert [cause.kind for cause in causes] == ["connection"]


async def test_a_server_on_the_official_sdk(revision):
    peer = [ROOT / "bench/peers/python/official.py", "stdio"]
    command = Command(sys.executable, peer, stderr=subprocess.DEVNULL)
    async with Client(command, protocol_version=revision) as client:
        assert text(await client.call_tool("echo", {"message": "hi"})) == "hi"
