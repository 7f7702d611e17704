"""The fixture server on the Python package. ../README.md states what it must serve."""

import asyncio
import base64
import json
import subprocess
import sys
from pathlib import Path

from chainlesschain_mcp import Context, McpError, MCPServerBuilder, ToolError, input_required

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
WAV = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA=="
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
STRING = {"type": "string"}


def shared(name):
    return json.loads(Path(__file__).with_name(name).read_bytes())


def text(text):
    return {"type": "text", "text": text}


def embedded(uri, mime_type, text):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": mime_type, "text": text}}


def content(*blocks):
    return {"content": blocks}


def messages(*blocks):
    return {"messages": [{"role": "user", "content": block} for block in blocks]}


def requiring(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def starting_with(*values):
    return lambda prefix: [value for value in values if value.startswith(prefix)]


def count(name):
    stats[name] += 1


async def middleware(ctx, call_next):
    if ctx.meta.get("middleware") == "refuse":
        raise McpError(4003, "Refused by middleware")
    if ctx.meta.get("middleware") == "answer":
        return content(text("From middleware"))
    return {**await call_next(), "seen": ctx.method}


options, variant = sys.argv[1:]
stats = {"effects": 0, "cancelled": 0, "connects": 0, "disconnects": 0}
builder = MCPServerBuilder().from_(json.loads(options))
builder.on_connect(lambda _: count("connects")).on_disconnect(lambda _: count("disconnects"))
if variant == "custom-auth":
    builder.auth("custom", handler=lambda request: request["headers"].get("x-user"))
if variant == "middleware":
    builder.use(middleware)
server = builder.build()


# The transcripts expect answers in the order of their requests, so nothing goes to a thread.
def described(name):
    return {"name": name, "description": name, "thread": False}


def tool(name, handler, **rest):
    server.add_tool(described(name) | rest, handler=handler)


def prompt(name, handler, **rest):
    server.add_prompt(described(name), handler=handler, **rest)


def resource(name, mime_type, handler):
    server.add_resource(described(name), uri=f"test://{name}", mime_type=mime_type, handler=handler)


# The official suite: content.


def error_handling():
    raise ToolError("This tool intentionally returns an error for testing")


tool("test_simple_text", lambda: "This is a simple text response for testing.")
tool("test_image_content", lambda: content(IMAGE))
tool("test_audio_content", lambda: content({"type": "audio", "data": WAV, "mimeType": "audio/wav"}))
tool(
    "test_embedded_resource",
    lambda: content(
        embedded("test://embedded-resource", "text/plain", "This is an embedded resource content.")
    ),
)
tool(
    "test_multiple_content_types",
    lambda: content(
        text("Multiple content types test:"),
        IMAGE,
        embedded(
            "test://mixed-content-resource", "application/json", '{"test":"data","value":123}'
        ),
    ),
)
tool("test_error_handling", error_handling)
tool("json_schema_2020_12_tool", lambda: "done", input_schema=shared("contact.schema.json"))
tool(
    "test_custom_header",
    lambda args: args["region"],
    input_schema=requiring(region={**STRING, "x-mcp-header": "Region"}),
)

resource("static-text", "text/plain", lambda: "This is the content of the static text resource.")
resource("static-binary", "image/png", lambda: base64.b64decode(PNG))
resource("watched-resource", "text/plain", lambda: "watched")


@server.resource(
    "test://template/{id}/data",
    **described("template"),
    mime_type="application/json",
    complete={"id": starting_with("123", "124", "200")},
)
def template(id: str):
    if id == "missing":
        return None
    return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


prompt("test_simple_prompt", lambda: "This is a simple prompt for testing.")


@server.prompt(
    **described("test_prompt_with_arguments"),
    complete={
        "arg1": starting_with("paris", "park", "party", "rome"),
        "arg2": lambda _, others: [others["arg1"]] if others.get("arg1") else [],
    },
)
def with_arguments(arg1: str, arg2: str):
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


prompt(
    "test_prompt_with_embedded_resource",
    lambda args: messages(
        embedded(args["resourceUri"], "text/plain", "Embedded resource content for testing."),
        text("Please process the embedded resource above."),
    ),
    arguments=[{"name": "resourceUri", "required": True}],
)
prompt("test_prompt_with_image", lambda: messages(IMAGE, text("Please analyze the image above.")))

# The official suite: notifications.


async def log_thrice(_, ctx):
    ctx.log("info", "Tool execution started")
    await asyncio.sleep(0.05)
    ctx.log("info", "Tool processing data")
    await asyncio.sleep(0.05)
    ctx.log("info", "Tool execution completed")
    return "done"


async def with_progress(_, ctx):
    ctx.progress(0, 100)
    for done in (50, 100):
        await asyncio.sleep(0.05)
        ctx.progress(done, 100)
    return "done"


async def reconnection(_, ctx):
    ctx.close_stream()
    return await asyncio.sleep(0.1, "done")


def toggle(remove, add):
    return lambda: None if remove("dynamic") else add("dynamic", lambda: "dynamic")


tool("test_tool_with_logging", log_thrice)
tool("test_logging_tool", log_thrice)
tool("test_tool_with_progress", with_progress)
tool("test_reconnection", reconnection)
tool("test_trigger_tool_change", toggle(server.remove_tool, tool))
tool("test_trigger_prompt_change", toggle(server.remove_prompt, prompt))

# The official suite: awaited questions.


def eliciting(lead, form, message=None):
    async def handler(args, ctx):
        answer = await ctx.elicit(message or args["message"], form)
        filled = json.dumps(answer.content or {}, separators=(",", ":"))
        return f"{lead}: action={answer.action}, content={filled}"

    return handler


async def sample(args, ctx):
    answer = await ctx.sample(**messages(text(args.get("prompt", "Hello"))), max_tokens=100)
    return f"LLM response: {answer['content']['text']}"


async def ask_name(ctx, message):
    answer = await ctx.elicit(message, requiring(name=STRING))
    return answer.content and answer.content["name"]


tool("test_sampling", sample, input_schema=requiring(prompt=STRING))
tool("test_missing_capability", sample)
tool("test_streaming_elicitation", lambda _, ctx: ask_name(ctx, "Name?"))
tool(
    "test_elicitation",
    eliciting("User response", requiring(username=STRING, email=STRING)),
    input_schema=requiring(message=STRING),
)
tool(
    "test_elicitation_sep1034_defaults",
    eliciting("Elicitation completed", shared("defaults.schema.json"), "Defaults"),
)
tool(
    "test_elicitation_sep1330_enums",
    eliciting("Elicitation completed", shared("enums.schema.json"), "Enums"),
)

# The official suite: returned questions.


def form_request(message, name, type="string"):
    params = {"message": message, "requestedSchema": requiring(**{name: {"type": type}})}
    return {"method": "elicitation/create", "params": params}


def sampling_request(prompt, max_tokens):
    params = {**messages(text(prompt)), "maxTokens": max_tokens}
    return {"method": "sampling/createMessage", "params": params}


def filled(answer, name):
    return answer.get("content", {}).get(name, "nobody")


def one_round(requests, finish, state=None):
    def handler(_, ctx):
        if ctx.input_responses is None:
            return input_required(requests, state)
        return finish(ctx.input_responses) if finish else ctx.state

    return handler


def multi_round(_, ctx):
    answers = ctx.input_responses or {}
    if "step2" in answers:
        return f"{ctx.state} likes {filled(answers['step2'], 'color')}"
    if "step1" in answers:
        second = form_request("Step 2: What is your favorite color?", "color")
        return input_required({"step2": second}, filled(answers["step1"], "name"))
    return input_required({"step1": form_request("Step 1: What is your name?", "name")}, "nobody")


def by_capabilities(_, ctx):
    if ctx.input_responses is not None:
        return "done"
    return input_required(NAME if "elicitation" in ctx.client["capabilities"] else CAPITAL)


NAME = {"user_name": form_request("What is your name?", "name")}
CAPITAL = {"capital_question": sampling_request("What is the capital of France?", 100)}
ROOTS = {"client_roots": {"method": "roots/list", "params": {}}}
GREETING = {"greeting": sampling_request("Generate a greeting", 50)}
greet_by_name = one_round(NAME, lambda got: f"Hello, {filled(got['user_name'], 'name')}!")
confirm = one_round({"confirm": form_request("Please confirm", "ok", "boolean")}, None, "state-ok")

for suffix, handler in {
    "elicitation": greet_by_name,
    "sampling": one_round(CAPITAL, lambda got: got["capital_question"]["content"]["text"]),
    "list_roots": one_round(ROOTS, lambda got: got["client_roots"]),
    "request_state": confirm,
    "tampered_state": confirm,
    "multiple_inputs": one_round(NAME | GREETING | ROOTS, lambda got: got, "state-ok"),
    "multi_round": multi_round,
    "capabilities": by_capabilities,
}.items():
    tool(f"test_input_required_result_{suffix}", handler)
prompt(
    "test_input_required_result_prompt",
    one_round(
        {"user_context": form_request("What context should the prompt use?", "context")},
        lambda got: f"Context: {filled(got['user_context'], 'context')}",
    ),
)

# The official suite: tasks.


async def slow_compute(args, ctx):
    ctx.progress(0, args["seconds"])
    return await asyncio.sleep(args["seconds"], "done")


def raising(error, *args):
    def handler():
        raise error(*args)

    return handler


async def confirm_delete(_, ctx):
    answer = await ctx.elicit("Delete?", requiring(confirm={"type": "boolean"}))
    return "deleted" if answer.content and answer.content["confirm"] else "kept"


tool("greet", lambda args: f"Hello, {args.get('name')}!")
tool("slow_compute", slow_compute, task=True, input_schema=requiring(seconds={"type": "number"}))
tool("failing_job", raising(ToolError, "The job failed"), task="required")
tool("protocol_error_job", raising(McpError, 4001, "The job broke"), task=True)
tool("confirm_delete", confirm_delete, task=True)
tool("multi_input", lambda _, ctx: ask_twice({"together": True}, ctx), task=True)
tool("test_tool_with_task", greet_by_name, task="required")

# The transcripts.


def fail(args):
    if args.get("protocol"):
        raise McpError(4001, "Custom failure", {"why": "asked"})
    raise RuntimeError("secret")


def context(_, ctx):
    return {
        "protocolVersion": ctx.protocol_version,
        "method": ctx.method,
        "client": ctx.client.get("name"),
        "principal": ctx.principal and ctx.principal["id"],
        "meta": ctx.meta,
    }


async def wait(_, ctx):
    ctx.progress(1, message="waiting")
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        count("cancelled")
    ctx.progress(2)
    return "too late"


def spawn():
    subprocess.run('printf "child read [%s]" "$(cat)"', shell=True, check=True)


async def late(_, ctx):
    def report():
        ctx.progress(1)
        ctx.log("error", "late")
        count("effects")

    asyncio.get_running_loop().call_later(0.01, report)
    return "done"


async def ask_twice(args, ctx):
    count("effects")
    if args.get("together"):
        names = await asyncio.gather(ask_name(ctx, "First?"), ask_name(ctx, "Second?"))
    else:
        names = [await ask_name(ctx, "First?"), await ask_name(ctx, "Second?")]
    return " and ".join(name or "nobody" for name in names)


async def ask_or_catch(args, ctx: Context):
    try:
        if url := args.get("url"):
            return (await ctx.elicit("Sign in", url=url)).action
        return {"roots": await ctx.roots()}
    except McpError as error:
        return f"caught {error.code}"


tool("echo", lambda args: args.get("value"))
server.add_tool(shared("typed.tool.json"), handler=lambda args: args, thread=False)
tool("fail", fail)
tool("context", context)
if variant == "scoped":
    tool("scoped", context, scopes=["secrets:read"])
tool("print", lambda: print("printed by a handler", end=""))
tool("spawn", spawn)
tool("late", late)
tool(
    "touch",
    lambda args: server.notify_resource_updated(args["uri"]),
    input_schema=requiring(uri=STRING),
)
tool("wait", wait)
tool("wait_briefly", wait, timeout_ms=100)
tool("ask_twice", ask_twice)
tool("ask_or_catch", ask_or_catch)
resource("asking", "text/plain", lambda _, ctx: ask_name(ctx, "Name?"))

server.add_method(name="fixture/stats", handler=lambda: stats, thread=False)
server.add_method(
    name="fixture/echo",
    input_schema=requiring(say=STRING),
    handler=lambda params: {"say": params["say"]},
    thread=False,
)


async def main():
    await server.start()
    if server.url:
        print(server.url, flush=True)
    await server.serve()


asyncio.run(main())
