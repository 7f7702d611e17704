import asyncio
import re
import threading
from urllib.parse import urlsplit

import pytest
from support import call, text

from chainlesschain_mcp import Client, ClientError, Context, MCPServer, MCPServerBuilder


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (
            {"max_mesage_size": 1},
            "max_mesage_size is unknown; the nearest known key is max_message_size",
        ),
        ({"rate_limit": {"window_ms": 0}}, "option rate_limit.window_ms must be more than 0"),
        ({"pageSize": 0}, "option pageSize must be more than 0"),
        (
            {"host": "myHost"},
            '"myHost" is reachable from other machines: set auth, or allow_unauthenticated',
        ),
        ({"auth": {"type": "api-key", "api_key": ""}}, "option auth.api_key"),
    ],
)
def test_an_error_spells_an_option_as_the_user_does(options, problem):
    with pytest.raises(ValueError, match=re.escape(problem)):
        MCPServer("x", **options)


def test_a_function_is_never_taken_for_a_setting():
    with pytest.raises(TypeError, match="token is unknown, or does not take a function"):
        MCPServer(auth={"type": "bearer", "token": lambda: "secret"})


def test_an_error_spells_a_definition_as_the_user_does(server):
    with pytest.raises(ValueError, match=r'"myTool": timeout is unknown.* is timeout_ms'):
        server.add_tool(name="myTool", handler=print, timeout=1)
    with pytest.raises(ValueError, match="input_schema is invalid: at /minProperties"):
        server.add_tool(name="a", handler=print, input_schema={"minProperties": "x"})
    with pytest.raises(TypeError, match='tool "a": handler must be a function'):
        server.add_tool(name="a")


async def test_the_builder_takes_options_and_definitions_as_data():
    tool = {"name": "echo", "inputSchema": {"required": ["a_b"]}, "handler": lambda args: args}
    options = {"transport": {"type": "http", "port": 1}, "pageSize": 1, "tools": [tool]}
    builder = MCPServerBuilder().from_(options).name("built").transport("http", port=0)
    server = builder.add_tool(name="other", handler=lambda: None).build()
    async with server, Client(server.url) as client:
        assert client.server["serverInfo"]["name"] == "built"
        assert len((await client.request("tools/list"))["tools"]) == 1
        assert len((await client.list_tools())["tools"]) == 2
        assert (await client.call_tool("echo", {"a_b": 1}))["structuredContent"] == {"a_b": 1}
    assert server.url is None


async def test_cancelling_serve_lets_calls_finish_and_frees_the_port(server, loop):
    started, release = asyncio.Event(), asyncio.Event()

    @server.tool
    async def slow() -> str:
        started.set()
        await release.wait()
        return "finished"

    await server.start("http")
    port, serving = urlsplit(server.url).port, asyncio.create_task(server.serve())
    async with Client(server.url) as client:
        calling = asyncio.create_task(client.call_tool("slow"))
        await started.wait()
        serving.cancel()
        with pytest.raises(ClientError, match="shutting down"):  # noqa: PT012
            while True:
                await client.list_tools()
        release.set()
        assert text(await calling) == "finished"
    with pytest.raises(asyncio.CancelledError):
        await serving

    await server.start(port=port)
    async with server, Client(server.url) as client:
        assert text(await client.call_tool("slow")) == "finished"


async def test_the_waker_thread_ends_with_its_server(server, monkeypatch):
    monkeypatch.setenv("MCP_SDK_PORTABLE", "1")
    before = set(threading.enumerate())
    async with await server.start("http"):
        (waker,) = set(threading.enumerate()) - before
    waker.join(30)
    assert not waker.is_alive()


async def test_a_port_in_use_is_named(server):
    async with await server.start("http"):
        port = urlsplit(server.url).port
        with pytest.raises(OSError, match=f"cannot listen on 127.0.0.1 port {port}"):
            await MCPServer().start("http", port=port)


async def test_what_a_running_server_cannot_change_is_an_error(server):
    async with await server.start("http"):
        with pytest.raises(RuntimeError, match="stop it before you change its options"):
            await server.start("stdio")
        with pytest.raises(RuntimeError, match="another event loop"):
            await asyncio.to_thread(asyncio.run, call(server, "any"))
        with pytest.raises(RuntimeError, match=r"await server\.serve"):
            server.run()


async def test_middleware_can_be_added_while_it_serves(server):
    async def answer(ctx, call_next):
        return {"from": "middleware"}

    async with await server.start("http"):
        server.use(answer)
        answered = await server.handle_message({"jsonrpc": "2.0", "id": 1, "method": "ping"})
        assert answered["result"] == {"from": "middleware"}


def test_one_server_works_on_one_loop_after_another(server):
    for name in ("first", "second"):
        server.add_tool(name=name, handler=lambda: "done")
        assert text(asyncio.run(call(server, name))) == "done"


async def test_credentials_rotate(server):
    errors = []
    server.on_error(errors.append)

    @server.tool
    def who(ctx: Context) -> str:
        return ctx.principal["id"]

    async def who_is(headers):
        try:
            async with Client(server.url, headers=headers) as client:
                return text(await client.call_tool("who"))
        except ClientError as error:
            return error.status

    await server.start("http", auth={"type": "api-key", "api_key": "old"})
    async with server:
        assert await who_is({"x-api-key": "old"}) != 401
        server.set_auth("custom", handler=lambda request: {"id": request["headers"]["x_user"]})
        assert await who_is({"x_user": "ada"}) == "ada"
        assert await who_is({"x-api-key": "old"}) == 401
    assert isinstance(errors[0], KeyError)


async def test_changes_from_another_thread_reach_a_client(server, revision):
    heard = asyncio.Queue()
    server.add_resource(uri="t://a", handler=lambda: "a").add_tool(name="a", handler=print)
    listeners = dict.fromkeys(["on_list_changed", "on_resource_updated"], heard.put_nowait)
    async with Client(server, protocol_version=revision, **listeners) as client:
        await client.subscribe_resource("t://a")
        await asyncio.to_thread(server.notify_resource_updated, "t://a")
        assert await heard.get() == "t://a"
        assert await asyncio.to_thread(server.remove_tool, "a")
        assert await heard.get() == "tools"
        assert not server.remove_tool("a")


async def test_events_reach_a_2024_stream_and_a_failing_hook_is_reported(server):
    connections, errors = asyncio.Queue(), asyncio.Queue()
    server.on_connect(connections.put_nowait)
    server.on_disconnect(lambda _: 1 / 0)
    server.on_error(lambda _, details: errors.put_nowait(details["summary"]))
    async with await server.start("http"):
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(server.url).port)
        writer.write(b"GET /mcp/v1/sse HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert server.send_sse_event((await connections.get())["id"], "one", {"a": 1})
        assert server.broadcast("all", "text") == 1
        assert b'event: one\ndata: {"a":1}' in await reader.readuntil(b"event: all\ndata: text")
        writer.close()
        assert await errors.get() == "on_disconnect failed"
