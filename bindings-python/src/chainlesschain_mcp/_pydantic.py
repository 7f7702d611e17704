"""Has pydantic describe and load a type. Imported only when a hint needs it."""

import json
import math
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from ._errors import Invalid
from ._hints import Use
from ._loaders import Load
from ._native import dumps
from ._types import JsonObject


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: ModelSchema) -> JsonObject:
        """Leaves open a model whose author wrote `extra="ignore"`, which is also the default."""
        members = super().model_schema(schema)
        if self.mode == "validation" and schema["cls"].model_config.get("extra") == "ignore":
            members["additionalProperties"] = True
        return members


def adapt(hint: Any, use: Use, prefix: str) -> tuple[JsonObject, Load]:
    """The references in the schema have `prefix` before their names."""
    try:
        adapter = TypeAdapter(hint)
        schema = adapter.json_schema(
            mode="serialization" if use == "output" else "validation",
            schema_generator=_Generator,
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
        # A misspelled field must not be dropped in silence, and a subclass's own fields, such as a
        # password's hash, are not the client's to see.
        is_record = members.get("type") == "object" and "properties" in members
        if is_record and use in ("input", "output"):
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
