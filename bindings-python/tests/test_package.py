"""The wheel, alone in an empty environment, and the examples of its manual."""

import re
import subprocess
import sys

import pytest
from support import ROOT, finish, line, script, text

MANUAL = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in ("python", "tasks"))
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.S)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    (wheel,) = (ROOT / "target/wheels").glob("*-cp311-abi3-*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", wheel], check=True)
    return folder / "bin/python"


@pytest.mark.parametrize("index", range(max(len(EXAMPLES), 1)))
def test_an_example_of_the_manual_runs(python, index):
    with script(EXAMPLES[index], python) as process:
        _, log = process.communicate("", timeout=60)
    assert (process.returncode, log) == (0, "")


def test_the_first_example_serves_a_call(python):
    with script(EXAMPLES[0], python) as process:
        (answer,), _ = finish(process, line("search", query="milk"))
    assert text(answer) == '{"ids":["shopping"]}'


def test_a_hint_that_needs_pydantic_says_so(python):
    source = """
        from decimal import Decimal

        @server.tool
        def pay(amount: Decimal): ...
    """
    with script(source, python) as process:
        _, log = process.communicate(timeout=60)
    assert re.search(r'tool "pay": the type hint .*Decimal.* needs pydantic', log)


def test_plain_hints_import_nothing_heavy():
    source = """
        @server.tool
        def add(numbers: list[int], scale: float | None = None) -> int: ...

        server.run()
        heavy = {"pydantic", "dataclasses", "datetime", "json", "uuid", "http.client"}
        assert not heavy & set(sys.modules), heavy & set(sys.modules)
    """
    with script(source) as process:
        assert finish(process) == ([], "")


def test_the_installed_package_gives_types_to_its_users(python, tmp_path):
    for index, example in enumerate(EXAMPLES):
        (tmp_path / f"example{index}.py").write_text(example, "utf-8")
    (tmp_path / "wrong.py").write_text("import chainlesschain_mcp as m\nm.MCPServer(prot=1)\n")
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python, "."]
    report = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True).stdout
    (error,) = re.findall(".*: error: .*", report)
    assert error.startswith('wrong.py:2: error: Unexpected keyword argument "prot"')
