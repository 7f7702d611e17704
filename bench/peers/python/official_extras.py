"""What the official Python SDK's server adds for the cases beyond the main table."""

import sys
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.subscriptions import ListenHandler
from mcp.types import SubscriptionsListenRequestParams
from pydantic import BaseModel

sys.path.append(str(Path(__file__).parents[2] / "servers"))
from styles import blob, reader_of, search_sync, search_typed


class Form(BaseModel):
    text: str


def add_extras(server: MCPServer, templates: int) -> None:
    server.add_tool(search_typed)
    server.add_tool(search_sync)
    server.resource("bench://blob/{size}")(blob)
    # No option raises its limit of 1,024 streams.
    listen = ListenHandler(server._subscriptions, max_subscriptions=20_000)
    server._lowlevel_server.add_request_handler(
        "subscriptions/listen", SubscriptionsListenRequestParams, listen
    )

    @server.tool(structured_output=False)
    async def count(message: str, steps: int, ctx: Context) -> str:
        for step in range(1, steps + 1):
            await ctx.report_progress(step, steps)
        return message

    @server.tool(structured_output=False)
    async def ask(message: str, ctx: Context) -> str:
        answer = await ctx.elicit(message, Form)
        return answer.data.text if answer.action == "accept" else ""

    @server.tool(structured_output=False)
    async def touch(message: str, ctx: Context) -> str:
        await ctx.notify_resource_updated("bench://news")
        return message

    for shelf in range(1, templates + 1):
        server.resource(f"bench://shelf/{shelf}/{{id}}")(reader_of(shelf))
