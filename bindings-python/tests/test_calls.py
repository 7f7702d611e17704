import asyncio
import contextvars
import json
import sys
import threading
from dataclasses import dataclass

import anyio
import pydantic
import pytest
from support import call, failure, message, text

from chainlesschain_mcp import Client, ClientError, Context, McpError, ToolError

variable = contextvars.ContextVar("variable", default="unset")


def cycle():
    found = []
    found.append(found)
    return found


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (float("nan"), "NaN"),
        ({"a": [float("inf")]}, "inf"),
        (cycle(), "cycle"),
        ({"a": object()}, "type object"),
        ({"a": b""}, "bytes"),
        ({(1, 2): 3}, "key must be a string"),
    ],
)
async def test_a_result_that_json_cannot_hold_names_the_cause(server, value, cause):
    server.on_error(lambda _: None)
    server.add_tool(name="odd", handler=lambda: value)
    assert cause in failure(await call(server, "odd"))


@pytest.mark.parametrize("is_model", [False, True])
async def test_fields_that_the_return_hint_lacks_are_not_sent(server, is_model):
    finish = (lambda cls: cls) if is_model else dataclass

    @finish
    class User(pydantic.BaseModel if is_model else object):
        name: str

    @finish
    class StoredUser(User):
        password: str

    @server.tool
    def users() -> list[User]:
        return [StoredUser(name="Ada", password="secret")]

    server.on_error(lambda _: None)
    result = await call(server, "users")
    assert "password" in failure(result)
    assert "secret" not in json.dumps(result)


async def test_a_lone_surrogate_becomes_one_replacement_character(server):
    server.add_tool(name="text", handler=lambda args: args["s"] + "\udc00b😀")
    server.add_tool(name="json", handler=lambda: {"\ud83d": "a\ud83d"})
    assert text(await call(server, "text", s="a\ud83d")) == "a\ufffd\ufffdb😀"
    assert '{"\ufffd":"a\ufffd"}' in text(await call(server, "json"))


async def test_an_integer_too_long_to_read_is_an_invalid_argument(server):
    server.add_tool(name="any", handler=lambda: "ran")
    params = '{"name":"any","arguments":{"n":' + "9" * 10_000 + "}}"
    request = f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}'
    assert "out of range" in failure((await server.handle_message(request))["result"])


@pytest.mark.parametrize("thread", [True, False])
@pytest.mark.parametrize(
    "error",
    [KeyError("secret"), SystemExit(2), asyncio.CancelledError(), StopIteration()],
    ids=repr,
)
async def test_an_exception_stays_private_and_ends_only_its_call(server, error, thread):
    reports = asyncio.Queue()
    server.on_error(lambda error, details: reports.put_nowait((error, details["reference"])))

    @server.tool(thread=thread)
    def fail():
        raise error

    told = failure(await call(server, "fail"))
    reported, reference = await reports.get()
    assert told == f"Internal error (reference {reference})"
    assert error in (reported, reported.__cause__)


@pytest.mark.parametrize("kind", [RuntimeError, TypeError, ValueError])
async def test_an_exception_from_a_results_own_code_stays_private(server, kind):
    reports = asyncio.Queue()
    server.on_error(lambda error, details: reports.put_nowait((error, details["reference"])))

    class Account(pydantic.BaseModel):
        @pydantic.computed_field
        def balance(self) -> int:
            raise kind("secret")

    server.add_tool(name="account", handler=lambda: [Account()])
    told = failure(await call(server, "account"))
    reported, reference = await reports.get()
    assert told == f"Internal error (reference {reference})"
    assert repr(reported) == repr(kind("secret"))


async def test_a_logged_exception_cannot_forge_a_line(server, capsys):
    @server.tool
    def fail():
        raise ValueError("a\n[mcp] forged\x1b[2J")

    await call(server, "fail")
    (record,) = capsys.readouterr().err.splitlines()
    assert "\x1b" not in record
    assert "ValueError: a\n[mcp] forged" in json.loads(record)["error"]


async def test_structured_concurrency_works_from_the_first_line(server, loop):
    async def refuse():
        raise ToolError("From a child task")

    @server.tool
    async def timeout() -> str:
        try:
            async with asyncio.timeout(0):
                await asyncio.Event().wait()
        except TimeoutError:
            return "timed out"

    @server.tool
    async def scope() -> str:
        with anyio.move_on_after(0):
            await anyio.sleep_forever()
        return "moved on"

    @server.tool
    async def group():
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(refuse())

    await server.start("http")
    async with server, Client(server.url) as client:
        assert text(await client.call_tool("timeout")) == "timed out"
        assert text(await client.call_tool("scope")) == "moved on"
        assert failure(await client.call_tool("group")) == "From a child task"


@pytest.mark.parametrize("thread", [True, False])
async def test_context_variables_reach_a_handler_and_do_not_outlive_it(server, thread):
    @server.tool(thread=thread)
    def swap() -> str:
        seen = variable.get()
        variable.set("leaked")
        return seen

    variable.set("at start")
    assert [text(await call(server, "swap")) for _ in range(3)] == ["at start"] * 3

    @server.use
    async def middleware(ctx, call_next):
        variable.set(f"{variable.get()}, {ctx.method}")
        await call_next()

    assert [text(await call(server, "swap")) for _ in range(3)] == ["at start, tools/call"] * 3


async def test_a_blocking_handler_holds_up_no_other_call(server, loop):
    everyone = threading.Barrier(21, timeout=30)

    @server.tool
    def block() -> str:
        everyone.wait()
        return "released"

    @server.tool(thread=False)
    def quick() -> str:
        return threading.current_thread().name

    blocked = asyncio.gather(*(call(server, "block") for _ in range(20)))
    await asyncio.sleep(0)
    assert text(await call(server, "quick")) == "MainThread"
    await asyncio.to_thread(everyone.wait)
    assert list(map(text, await blocked)) == ["released"] * 20


async def test_a_cancellation_reaches_the_handler(server, loop, revision):
    started, cancelled = asyncio.Event(), asyncio.Event()

    @server.tool
    async def wait():
        started.set()
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            cancelled.set()
            raise

    await server.start("http")
    async with server, Client(server.url, protocol_version=revision) as client:
        waiting = asyncio.create_task(client.call_tool("wait"))
        await started.wait()
        waiting.cancel()
        await cancelled.wait()
        assert await client.list_tools()


async def test_a_task_that_the_program_cancels_is_answered_and_is_no_fault(server, capsys):
    @server.tool
    async def wait():
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    answer = await server.handle_message(message("wait"))
    assert answer["error"] == {"code": -32603, "message": "The call was cancelled"}
    assert capsys.readouterr().err == ""


async def test_a_thread_sees_its_timeout(server):
    timed_out, seen = threading.Event(), asyncio.Queue()
    loop = asyncio.get_running_loop()

    @server.tool(timeout_ms=200)
    def slow(ctx: Context):
        timed_out.wait(30)
        loop.call_soon_threadsafe(seen.put_nowait, ctx.cancelled)

    assert failure(await call(server, "slow")) == "Timed out after 200 ms"
    timed_out.set()
    assert await seen.get()


async def test_a_thread_reports_and_asks(server, revision):
    heard = threading.Event()

    @server.tool
    def work(ctx: Context) -> str:
        ctx.progress(1, 2, "half")
        assert heard.wait(30)
        return asyncio.run(ctx.roots())[0]["uri"]

    options = {"protocol_version": revision, "on_roots": lambda: [{"uri": "file:///a"}]}
    async with Client(server, **options) as client:
        result = await client.call_tool("work", on_progress=lambda _: heard.set())
        assert text(result) == "file:///a"


async def test_a_form_comes_from_a_type_and_its_answer_has_that_type(server, revision):
    @dataclass
    class Details:
        age: int
        nickname: str | None = None

        def __post_init__(self):
            if self.age < 0:
                raise ValueError("nobody is that young")

    @server.tool
    async def ask(ctx: Context) -> str:
        try:
            answer = await ctx.elicit("Who?", Details)
        except McpError as error:
            return error.message
        return repr(answer.content.age) if answer.action == "accept" else repr(answer)

    answers = [{"action": "accept", "content": {"age": age}} for age in (3.0, -1)]
    answers.append({"action": "decline"})
    forms = []

    def answer(question):
        forms.append(question["requestedSchema"]["properties"])
        return answers.pop(0)

    async with Client(server, protocol_version=revision, on_elicit=answer) as client:
        assert [text(await client.call_tool("ask")) for _ in range(3)] == [
            "3",
            "The client's answer does not fit: nobody is that young",
            "Declined('decline')",
        ]
    assert forms[0] == {"age": {"type": "integer"}, "nickname": {"type": "string"}}


async def test_middleware_nests_retries_and_can_give_up(server):
    order, cancelled = [], asyncio.Event()

    @server.use
    async def outer(ctx, call_next):
        if ctx.params.get("name") == "hang":
            try:
                return await asyncio.wait_for(call_next(), 0.2)
            except TimeoutError:
                raise McpError(4008, "Too slow") from None
        await call_next()
        return await call_next()

    @server.use
    async def inner(ctx, call_next):
        order.append("inner")
        (await call_next())["_meta"] = {"changed": True}

    @server.tool
    async def count() -> str:
        order.append("handler")
        return str(len(order))

    @server.tool
    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    result = await call(server, "count")
    assert (text(result), result["_meta"]) == ("4", {"changed": True})
    assert order == ["inner", "handler"] * 2
    async with Client(server) as client:
        with pytest.raises(ClientError, match="Too slow"):
            await client.call_tool("hang")
        await cancelled.wait()


async def test_a_finished_call_keeps_no_reference_to_its_result(server):
    value = {"a": 1}
    server.add_tool(name="give", handler=lambda: value, thread=False)
    before = sys.getrefcount(value)
    await call(server, "give")
    assert sys.getrefcount(value) == before
