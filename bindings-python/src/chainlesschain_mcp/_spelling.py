"""Python writes keys in snake case, and the engine reads them in camel case."""

import re
from collections.abc import Mapping
from typing import Any

from ._types import JsonObject

#: What these hold is the user's own data, whose keys stay as they are.
_DATA = {
    "_meta",
    "capabilities",
    "extensions",
    "headers",
    "impliedScopes",
    "inputSchema",
    "outputSchema",
}


def camel(key: str) -> str:
    if key in ("meta", "_meta"):
        return "_meta"
    first, *rest = key.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


def snake(key: str) -> str:
    return re.sub(r"(?<=[a-z])[A-Z]", lambda capital: f"_{capital[0].lower()}", key)


class Spelling:
    """Converts keys for the engine, and the engine's errors back to what the user wrote."""

    def __init__(self) -> None:
        self._written: dict[str, str] = {}

    def convert(self, members: Mapping[str, Any]) -> JsonObject:
        converted = {}
        for written, value in members.items():
            if callable(value):
                raise TypeError(f"{written} is unknown, or does not take a function")
            key = camel(written)
            self._written[key] = written
            converted[key] = value if key in _DATA else self._convert_value(value)
        return converted

    def _convert_value(self, value: object) -> object:
        if isinstance(value, list | tuple):
            return [self._convert_value(element) for element in value]
        return self.convert(value) if isinstance(value, Mapping) else value

    def restore(self, error: ValueError) -> ValueError:
        def as_written(found: re.Match[str]) -> str:
            word = found["word"]
            return self._written.get(word, snake(word)) if word else found[0]

        # Quotations are the user's values, and the rest of an "is invalid" is about their schema.
        pattern = r'"(?:[^"\\]|\\.)*"|is invalid: .*|(?P<word>\b[a-z_]\w*)'
        return ValueError(re.sub(pattern, as_written, str(error), flags=re.DOTALL))
