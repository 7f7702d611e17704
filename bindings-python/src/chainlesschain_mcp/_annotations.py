"""What `Annotated` adds to a schema: descriptions, `annotated_types` and pydantic's `Field`."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeGuard

from ._types import JsonObject

#: By class of `annotated_types`: the attribute that holds the bound, and its keyword.
_BOUNDS = {
    "Ge": ("ge", "minimum"),
    "Gt": ("gt", "exclusiveMinimum"),
    "Le": ("le", "maximum"),
    "Lt": ("lt", "exclusiveMaximum"),
    "MultipleOf": ("multiple_of", "multipleOf"),
}
_LENGTHS = {"MinLen": "min", "MaxLen": "max"}
_COUNTED: dict[type, str] = {str: "Length", list: "Items", dict: "Properties"}


class Metadata(NamedTuple):
    rules: JsonObject
    notes: JsonObject


def is_field(value: object) -> TypeGuard[Any]:
    """Whether it came from pydantic's `Field(…)`."""
    return (type(value).__module__, type(value).__name__) == ("pydantic.fields", "FieldInfo")


def read_metadata(metadata: Iterable[Any], kinds: tuple[type, ...]) -> Metadata | None:
    """`None` if only pydantic can enforce some of it. What belongs to other tools is left out."""
    found = Metadata({}, {})
    unread = list(metadata)
    is_number = set(kinds) <= {int, float, type(None)}
    while unread:
        item = unread.pop(0)
        name = type(item).__name__
        is_constraint = type(item).__module__.startswith(("annotated_types", "pydantic"))
        if isinstance(item, str) or name in ("Doc", "DocInfo"):
            found.notes["description"] = getattr(item, "documentation", item)
        elif is_field(item):
            if item.alias or item.validation_alias:
                raise TypeError("Field(alias=…) works only inside a pydantic model")
            if item.discriminator or callable(item.json_schema_extra):
                return None
            notes = {key: getattr(item, key) for key in ("title", "description", "examples")}
            found.notes.update({key: note for key, note in notes.items() if note})
            found.notes.update(item.json_schema_extra or {})
            unread += item.metadata
        elif getattr(item, "__is_annotated_types_grouped_metadata__", False):
            unread += item
        elif is_constraint and name in _BOUNDS and is_number:
            attribute, keyword = _BOUNDS[name]
            found.rules[keyword] = getattr(item, attribute)
        elif is_constraint and name in _LENGTHS:
            end = _LENGTHS[name]
            for kind in filter(_COUNTED.__contains__, kinds):
                found.rules[end + _COUNTED[kind]] = getattr(item, f"{end}_length")
        elif is_constraint or hasattr(item, "__get_pydantic_core_schema__"):
            return None
    return found
