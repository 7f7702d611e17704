import json
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURE = [str(ROOT / "tests/conformance/serve"), "python"]
PRELUDE = """
import asyncio, os, subprocess, sys, threading, time
from chainlesschain_mcp import Client, Context, MCPServer
server = MCPServer("script", limits={"shutdown_grace_ms": 200})
"""


def message(tool, id=1, /, **arguments):
    params = {"name": tool, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}


def line(tool, id=1, /, **arguments):
    return json.dumps(message(tool, id, **arguments)) + "\n"


async def call(server, tool, /, **arguments):
    return (await server.handle_message(message(tool, **arguments)))["result"]


def text(result):
    return result.get("result", result)["content"][0]["text"]


def failure(result):
    assert result["isError"]
    return text(result)


@contextmanager
def script(source, python=sys.executable):
    """Runs `source` as a program in which `server` is defined."""
    command = [python, "-W", "error", "-c", PRELUDE + textwrap.dedent(source)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process, input=""):
    """Closes its input, and gives its answers and its log once it has exited with status 0."""
    output, log = process.communicate(input, timeout=60)
    assert process.returncode == 0, log
    return [json.loads(answer) for answer in output.splitlines()], log
