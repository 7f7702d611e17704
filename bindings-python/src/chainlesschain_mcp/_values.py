"""What the native JSON writer does with a value that is not of a built-in JSON type."""

import dataclasses
import datetime
import enum
import os
import sys
from collections.abc import Mapping, Sequence, Set
from typing import Any

from ._errors import Unserializable


def simplify(value: Any) -> object:
    """One step towards JSON. What this returns is written, or simplified again."""
    if hasattr(type(value), "__pydantic_serializer__"):
        return value.__pydantic_serializer__.to_python(value, mode="json", by_alias=True)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    match value:
        case enum.Enum():
            return value.value
        case str():
            return str.__str__(value)
        case int():
            return int(value)
        case float():
            return float(value)
        case datetime.date() | datetime.time():
            return value.isoformat()
        case os.PathLike():
            return os.fsdecode(value)
        case bytes() | bytearray() | memoryview():
            raise Unserializable("JSON cannot hold bytes: encode them, for instance as base64")
        case Mapping():
            return dict(value)
        case Sequence() | Set():
            return list(value)
    if _is_instance(value, "uuid", "UUID") or _is_instance(value, "decimal", "Decimal"):
        return str(value)
    refusal = Unserializable(f"JSON cannot hold a value of type {type(value).__qualname__}")
    if "pydantic" not in sys.modules:
        raise refusal
    # A hint may have had pydantic describe this type, such as a timedelta or a URL.
    from pydantic_core import PydanticSerializationError, to_jsonable_python

    try:
        return to_jsonable_python(value)
    except PydanticSerializationError:
        raise refusal from None


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
