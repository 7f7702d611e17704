"""Has pydantic describe and load a type. Imported only when a hint needs it."""

import json
import math
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ._errors import Invalid
from ._loaders import Load
from ._native import dumps
from ._types import JsonObject


def adapt(hint: Any, is_output: bool, prefix: str) -> tuple[JsonObject, Load]:
    """The references in the schema have `prefix` before their names."""
    try:
        adapter = TypeAdapter(hint)
        schema = adapter.json_schema(
            mode="serialization" if is_output else "validation",
            ref_template=f"#/$defs/{prefix}{{model}}",
        )
    except PydanticUserError as cause:
        raise TypeError(f"the type hint {hint!r} has no JSON Schema") from cause

    def load(value: object) -> object:
        try:
            # As JSON, where even a strict model takes a string for a date.
            return adapter.validate_json(dumps(value))
        except ValidationError as cause:
            issues = [
                ("".join(f"/{step}" for step in error["loc"]), error["msg"])
                for error in cause.errors()
            ]
            raise Invalid(*issues) from cause

    def adjust(members: JsonObject) -> JsonObject:
        # A subclass's own fields, such as a password's hash, are not the client's to see.
        if is_output and members.get("type") == "object" and "properties" in members:
            members.setdefault("additionalProperties", False)
        return _without_infinities(members)

    return json.loads(json.dumps(schema), object_hook=adjust), load


def _without_infinities(members: JsonObject) -> JsonObject:
    """A default of `inf` is common in a model, and JSON cannot state it."""
    return {
        key: value
        for key, value in members.items()
        if not isinstance(value, float) or math.isfinite(value)
    }
