"""The official Python client uses the notes example."""

import asyncio
import sys
from contextlib import asynccontextmanager

import mcp
import pytest
from mcp.types import ElicitResult, PromptReference
from support import ROOT


@asynccontextmanager
async def notes(transport, folder):
    args = [str(ROOT / "examples/notes-python/server.py"), "--folder", str(folder)]
    if transport == "stdio":
        yield mcp.StdioServerParameters(command=sys.executable, args=args)
        return
    process = await asyncio.create_subprocess_exec(
        sys.executable, *args, "--http", "--port", "0", stderr=asyncio.subprocess.PIPE
    )
    try:
        yield (await process.stderr.readline()).split()[-1].decode()
    finally:
        process.terminate()
        _, log = await process.communicate()
    assert (process.returncode, log) == (0, b"")


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_the_life_of_a_note(transport, mode, version, tmp_path):
    answers = [False, True]

    async def confirm(_, question):
        assert question.message == 'Delete "Café list"?'
        return ElicitResult(action="accept", content={"sure": answers.pop(0)})

    async with (
        notes(transport, tmp_path) as target,
        mcp.Client(target, mode=mode, elicitation_callback=confirm) as client,
    ):
        assert client.protocol_version == version
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert tools == ["add_note", "search_notes", "delete_note"]

        for id in ("café-list", "café-list-2"):
            saved = await client.call_tool("add_note", {"title": "Café list", "body": "Buy milk"})
            assert saved.structured_content["id"] == id
        assert (tmp_path / "café-list.md").read_text("utf-8") == "# Café list\n\nBuy milk\n"

        found = await client.call_tool("search_notes", {"query": "MILK buy", "limit": 1})
        (hit,) = found.structured_content["notes"]
        assert "Buy milk" in (await client.read_resource(hit["uri"])).contents[0].text
        prompt = await client.get_prompt("summarize", {"id": hit["id"]})
        assert "Buy milk" in prompt.messages[0].content.text
        ref = PromptReference(type="ref/prompt", name="summarize")
        suggested = await client.complete(ref, {"name": "id", "value": "café-list-"})
        assert suggested.completion.values == ["café-list-2"]

        assert (await client.call_tool("search_notes", {"qurey": "milk"})).is_error
        assert (await client.call_tool("delete_note", {"id": "../other"})).is_error
        assert (await client.call_tool("delete_note", {"id": hit["id"]})).is_error
        assert not (await client.call_tool("delete_note", {"id": hit["id"]})).is_error
    assert [file.name for file in tmp_path.iterdir()] == ["café-list-2.md"]
