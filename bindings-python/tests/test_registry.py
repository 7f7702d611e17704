import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from chainlesschain_mcp import CommunityRegistry, RegistryError


async def test_a_server_is_approved_installed_and_removed(tmp_path):
    registry = CommunityRegistry(tmp_path / "registry")
    assert len(await registry.get_all()) == 8
    assert [server["id"] for server in await registry.search("文件")] == ["filesystem"]
    with pytest.raises(RegistryError) as refusal:
        await registry.install("filesystem", approve=lambda permissions: False)
    assert refusal.value.kind == "refused"

    notes = tmp_path / "notes"
    notes.mkdir()
    steps = []

    async def approve(permissions):
        return permissions["files"] == [{"path": str(notes.resolve()), "access": "read-write"}]

    installed = await registry.install(
        "filesystem", config={"folders": [notes]}, approve=approve, on_progress=steps.append
    )
    assert steps[0] == "Checking the runtime"
    assert await registry.get_installed() == [installed]
    assert (await registry.get_detail("filesystem"))["installed"] == installed["version"]
    assert (await registry.check_updates())[0]["error"] is None

    script = [Path(sys.executable).with_name("mcp-sdk"), "--home", tmp_path / "registry"]
    call = [*script, "call", "filesystem", "list_allowed_directories"]
    assert "notes" in subprocess.check_output(call, text=True)
    assert await registry.uninstall("filesystem") == {"id": "filesystem", "removed": True}


async def test_refresh_says_when_it_is_offline(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        result = await CommunityRegistry(tmp_path).refresh(url)
    assert not result["updated"]
    assert "offline" in result["error"]


def test_the_example_in_the_manual(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SDK_HOME", str(tmp_path))
    page = (Path(__file__).parents[2] / "docs/registry.md").read_text("utf-8")
    [example] = re.findall(r"```python\n(.*?)```", page, re.S)
    assert subprocess.check_output([sys.executable, "-c", example], text=True) == "puppeteer\n"
