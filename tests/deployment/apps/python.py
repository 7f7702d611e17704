"""`python.py FRAMEWORK OPTIONS_JSON`: an app with a route of its own, and a server at /api."""

import asyncio
import json
import socket
import sys

import uvicorn
from fastapi import FastAPI
from starlette.applications import Starlette
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import PlainTextResponse

from chainlesschain_mcp import Context, MCPServer

framework, options = sys.argv[1:]
server = MCPServer(**json.loads(options))
cancelled = 0


@server.tool(scopes=["secrets:read"])
def scoped(ctx: Context):
    return {"principal": ctx.principal["id"]}


@server.tool
def echo(value: str):
    return value


@server.tool
async def wait(ctx: Context):
    global cancelled
    ctx.progress(1)
    try:
        await asyncio.Event().wait()
    finally:
        cancelled += 1


@server.method("fixture/stats")
async def stats():
    return {"cancelled": cancelled, "calls": server.metrics()["calls"]}


app = Starlette() if framework == "starlette" else FastAPI()
if framework.endswith("after a body parser"):
    app.add_middleware(GZipMiddleware, minimum_size=0)

    @app.middleware("http")
    async def read_body(request, call_next):
        await request.body()
        return await call_next(request)


app.add_route("/api/own", lambda _: PlainTextResponse("own"))
app.mount("/api", server.asgi_app())

listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
