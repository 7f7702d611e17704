"""Times a client's `search` calls to the C server on stdio, 32 in flight.

Usage: `client.py ours|official ROWS WARMUP SECONDS`.
"""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

limit, warmup, seconds = int(sys.argv[2]), float(sys.argv[3]), float(sys.argv[4])
COMMAND, ARGS = "bench/serve", ["c", "stdio"]


async def measure(search: Callable[[dict[str, Any]], Awaitable[Any]]) -> None:
    async def rate_for(duration: float) -> float:
        started, calls = time.perf_counter(), 0

        async def keep_calling() -> None:
            nonlocal calls
            while time.perf_counter() - started < duration:
                calls += 1
                query = f"#{calls}"
                found = await search({"query": query, "limit": limit, "tags": ["alpha", "beta"]})
                assert found["rows"][-1]["title"] == f"{query} {limit - 1}"

        await asyncio.gather(*(keep_calling() for _ in range(32)))
        return calls / (time.perf_counter() - started)

    await rate_for(warmup)
    print(json.dumps({"rate": await rate_for(seconds)}))


async def ours() -> None:
    from chainlesschain_mcp import Client, Command

    async with Client(Command(COMMAND, ARGS)) as client:

        async def search(arguments: dict[str, Any]) -> Any:
            return (await client.call_tool("search", arguments))["structuredContent"]

        await measure(search)


async def official() -> None:
    from mcp import Client, StdioServerParameters

    async with Client(StdioServerParameters(command=COMMAND, args=ARGS)) as client:

        async def search(arguments: dict[str, Any]) -> Any:
            return (await client.call_tool("search", arguments)).structured_content

        await measure(search)


asyncio.run(ours() if sys.argv[1] == "ours" else official())
