"""`python.py own|mounted|workers|notifier OPTIONS_JSON`: replicas. node.js is its twin."""

import asyncio
import itertools
import json
import os
import socket
import sys

import uvicorn
from starlette.applications import Starlette

from chainlesschain_mcp import Context, MCPServer

mode, options = sys.argv[1:]
NAME = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
interviews = itertools.count()
server = MCPServer(**json.loads(options))


@server.tool
async def echo(value: str):
    return {"value": value, "pid": os.getpid()}


@server.tool
def touch(uri: str):
    server.notify_resource_updated(uri)


@server.tool(task=True)
async def wait(uri: str, ctx: Context):
    ctx.progress(1)
    try:
        await asyncio.Event().wait()
    finally:
        server.notify_resource_updated(uri)


@server.tool(task=True)
async def interview(ctx: Context):
    before = next(interviews)
    first = await ctx.elicit("Who?", NAME)
    second = await ctx.elicit("Who else?", NAME)
    more = next(interviews) - before - 1
    return f"{first.content['name']} and {second.content['name']}, {more} more runs"


app = Starlette()
app.mount("", server.asgi_app())


async def serve():
    await server.start("http", port=0)
    print(server.url, flush=True)
    await server.serve()


if __name__ == "__main__":
    if mode == "own":
        asyncio.run(serve())
    elif mode == "notifier":
        server.notify_resource_updated("test://unprompted")
        print("notified", flush=True)
        sys.stdin.read()
    else:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
            workers = 2 if mode == "workers" else 1
            target = "python:app" if workers > 1 else app
            uvicorn.run(target, fd=listener.fileno(), workers=workers, log_level="error")
