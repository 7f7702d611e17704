"""The benchmark server in Python: `python.py stdio | http PORT`."""

import os
import sys
from typing import Annotated, TypedDict

from annotated_types import Interval, MinLen

from chainlesschain_mcp import MCPServer

server = MCPServer("bench", version="1.0.0")


class Row(TypedDict):
    id: int
    title: str
    score: float
    tags: list[str]


class Found(TypedDict):
    rows: list[Row]


@server.tool
async def echo(message: str) -> str:
    """Return the message"""
    return message


@server.tool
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
    from extras import add_extras

    add_extras(server, int(os.environ["BENCH_EXTRAS"]))

if __name__ == "__main__":
    if sys.argv[1] == "http":
        server.run("http", port=int(sys.argv[2]), rate_limit=False, sse={"max_connections": 20_000})
    else:
        server.run()
