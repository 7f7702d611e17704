"""The benchmark server on the official Python SDK: `official.py stdio | [fastapi] http PORT`."""

import os
import sys
from typing import Annotated

import uvloop
from annotated_types import Interval, MinLen
from mcp.server import MCPServer
from typing_extensions import TypedDict

server = MCPServer("bench", version="1.0.0", log_level="ERROR")


class Row(TypedDict):
    id: int
    title: str
    score: float
    tags: list[str]


class Found(TypedDict):
    rows: list[Row]


@server.tool(structured_output=False)
async def echo(message: str) -> str:
    """Return the message"""
    return message


@server.tool()
async def search(
    query: Annotated[str, MinLen(1)], limit: Annotated[int, Interval(ge=1, le=100)], tags: list[str]
) -> Found:
    """Find rows that match a query"""
    return {
        "rows": [
            {"id": id, "title": f"{query} {id}", "score": 1 / (id + 2), "tags": tags}
            for id in range(limit)
        ]
    }


for index in range(int(os.environ.get("BENCH_FILLERS", 0))):
    server.add_tool(search, name=f"filler_{index}")

if "BENCH_EXTRAS" in os.environ:
    from official_extras import add_extras

    add_extras(server, int(os.environ["BENCH_EXTRAS"]))

if sys.argv[1] == "stdio":
    uvloop.run(server.run_stdio_async())
else:
    from hosting import in_fastapi, listen

    app = server.streamable_http_app(json_response=True)
    if sys.argv[1] == "fastapi":
        # A mounted app's own lifespan does not run.
        app = in_fastapi(app, lifespan=lambda _: server.session_manager.run())
    listen(app, port=int(sys.argv[-1]))
