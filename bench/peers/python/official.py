"""The benchmark server on the official Python SDK: `official.py stdio | http PORT`."""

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

if sys.argv[1] == "http":
    import uvicorn

    app = server.streamable_http_app(json_response=True)
    uvicorn.run(
        app,
        port=int(sys.argv[2]),
        loop="uvloop",
        http="httptools",
        log_level="error",
        access_log=False,
    )
else:
    uvloop.run(server.run_stdio_async())
