"""The Python server as a team would deploy it: `deployed.py WAY http PORT`.

Auth, TLS, the rate limit and the cluster come as options in BENCH_OPTIONS.
"""

import json
import os
import sys
from typing import Any

from python import echo, search

from chainlesschain_mcp import CallNext, Context, MCPServer

way, port = sys.argv[1], int(sys.argv[3])
options = json.loads(os.environ.get("BENCH_OPTIONS", "{}"))
limit = options.pop("rateLimit", None)
rate_limit: Any = {"max_requests": limit["maxRequests"]} if limit else False

server = MCPServer("bench", version="1.0.0", rate_limit=rate_limit, **options)
server.add_tool(echo)
server.add_tool(search)

if way == "middleware":

    @server.use
    async def pass_through(ctx: Context, call_next: CallNext) -> object:
        return await call_next()


if way in ("fastapi", "starlette"):
    import uvicorn
    from fastapi import FastAPI
    from starlette.applications import Starlette

    app = FastAPI() if way == "fastapi" else Starlette()
    app.mount("/api", server.asgi_app())
    uvicorn.run(
        app, port=port, loop="uvloop", http="httptools", log_level="error", access_log=False
    )
else:
    server.run("http", port=port)
