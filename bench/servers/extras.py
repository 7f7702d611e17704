"""What the Python server adds for the cases beyond the main table."""

from dataclasses import dataclass

from styles import blob, reader_of, search_sync, search_typed

from chainlesschain_mcp import Context, MCPServer


@dataclass
class Form:
    text: str


def add_extras(server: MCPServer, templates: int) -> None:
    server.add_tool(search_typed)
    server.add_tool(search_sync)
    server.resource("bench://blob/{size}")(blob)

    @server.tool
    async def count(message: str, steps: int, ctx: Context) -> str:
        for step in range(1, steps + 1):
            ctx.progress(step, steps)
        return message

    @server.tool
    async def ask(message: str, ctx: Context) -> str:
        answer = await ctx.elicit(message, Form)
        return answer.content.text if answer.action == "accept" else ""

    @server.tool
    async def touch(message: str) -> str:
        server.notify_resource_updated("bench://news")
        return message

    for shelf in range(1, templates + 1):
        server.resource(f"bench://shelf/{shelf}/{{id}}")(reader_of(shelf))
