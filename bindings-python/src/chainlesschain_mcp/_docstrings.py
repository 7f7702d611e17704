"""Descriptions from docstrings in the Google, NumPy and Sphinx styles."""

import inspect
import re

_TITLE = r"(?:Args|Arguments|Parameters|Attributes)"
#: Each style's block of descriptions, and one entry of the block once that is dedented.
_STYLES = (
    (rf"^{_TITLE}:\n((?:[ \t]+.*\n|\n)+)", r"^\**(\w+)(?: *\(.*?\))?:(.*\n(?:[ \t]+.*\n|\n)*)"),
    (rf"^{_TITLE}\n-+\n((?:(?!.+\n-+\n).*\n)+)", r"^\**(\w+).*\n((?:[ \t]+.*\n|\n)*)"),
    (
        r"^((?::(?:param|type) .*\n(?:[ \t]+.*\n)*)+)",
        r"^:param (?:[^:\n]* )?(\w+):(.*\n(?:[ \t]+.*\n)*)",
    ),
)


def read_docstring(docstring: str | None) -> tuple[str | None, dict[str, str]]:
    """The text without its descriptions of parameters, and those by name."""
    text = inspect.cleandoc(docstring or "")
    if "\n" not in text and not text.startswith(":"):
        return text or None, {}
    text += "\n"
    described: dict[str, str] = {}
    for block_pattern, entry_pattern in _STYLES:
        for block in re.findall(block_pattern, text, re.MULTILINE):
            entries = re.findall(entry_pattern, inspect.cleandoc(f"\n{block}") + "\n", re.MULTILINE)
            described |= {name: " ".join(words.split()) for name, words in entries}
        text = re.sub(block_pattern, "", text, flags=re.MULTILINE)
    return text.strip() or None, described
