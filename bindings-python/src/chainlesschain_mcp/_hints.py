"""JSON Schemas from type hints, with the functions that make each type from checked JSON.

This reads the standard library's common types, and gives any other part of a hint to pydantic.
It imports none of the modules whose types it knows: a hint can only name one that is loaded.
"""

import contextlib
import enum
import inspect
import sys
import types
import typing
from collections import abc
from typing import Annotated, Any, Literal, NamedTuple

from . import _loaders
from ._annotations import is_field, read_metadata
from ._docstrings import read_docstring
from ._loaders import Load as Load
from ._native import dumps, loads
from ._types import JsonObject

#: `text` is input that no schema has checked, all of it strings: a URI template's variables.
Use = Literal["input", "output", "form", "text"]
MISSING = inspect.Parameter.empty

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", types.NoneType: "null"}
_ANY_KIND = (*_TYPES, list, dict)
_COLLECTIONS: dict[object, Load | None] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)),
    **{set: set, abc.Set: set, frozenset: frozenset, tuple: tuple},
}
_DATE_FORMATS = {"datetime": "date-time", "date": "date", "time": "time"}
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly")


class Hint(NamedTuple):
    schema: JsonObject
    #: `None` where the parsed JSON needs no change.
    load: Load | None = None
    #: The Python types of the JSON that it takes, which tell a union's members apart.
    kinds: tuple[type, ...] = _ANY_KIND
    #: Whether `load` does no more than turn 1 into 1.0, or back.
    is_plain: bool = True


class Field(NamedTuple):
    name: str
    hint: Any
    is_required: bool
    default: Any = MISSING


def read_schema(hint: object, use: Use) -> Hint:
    reader = Reader(use)
    return reader.finish(reader.read(hint))


def fill_defaults(given: JsonObject, fields: abc.Iterable[Field]) -> None:
    """For defaults that are pydantic's `Field(…)`, which Python would pass as they are."""
    for field in fields:
        if field.name not in given:
            given[field.name] = field.default.get_default(call_default_factory=True)


def resolve_hints(owner: object) -> dict[str, Any]:
    """Annotations that are strings may name what is local to a function that is now running."""
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except NameError as error:
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            if frame.f_globals.get("__name__") == getattr(owner, "__module__", None):
                with contextlib.suppress(NameError):
                    return typing.get_type_hints(owner, None, dict(frame.f_locals), True)
        raise TypeError(f"cannot resolve a type hint: {error}") from None


class Reader:
    """Reads the hints of one schema."""

    def __init__(self, use: Use) -> None:
        self._use = use
        self._definitions: JsonObject = {}
        #: The classes being read, each with its name in `$defs` if it has turned out to recur.
        self._open: dict[object, str | None] = {}
        self._finished: dict[object, Hint] = {}
        self._last_name = 0

    def finish(self, root: Hint) -> Hint:
        if not self._definitions:
            return root
        return root._replace(schema={**root.schema, "$defs": self._definitions})

    def read(self, hint: Any) -> Hint:
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint is Any or hint is object:
            return Hint({})
        if hint is None or origin in _TYPES:
            return self._scalar(hint or types.NoneType)
        if origin is Annotated:
            return self._annotated(hint, args[0], args[1:])
        if origin is typing.Union or origin is types.UnionType:
            return self._union(hint, args)
        if origin is Literal:
            return self._choice(args)
        if origin is tuple and args and args[-1] is not ...:
            return self._tuple(args)
        if origin in _COLLECTIONS:
            return self._collection(origin, args[0] if args else Any)
        if origin in (dict, abc.Mapping, abc.MutableMapping) and args[:1] in ((), (str,), (Any,)):
            return self.read_fields([], {}, others=args[1] if args else Any)
        if getattr(origin, "_name", None) in _QUALIFIERS:
            return self.read(args[0])
        if isinstance(hint, typing.NewType):
            return self.read(hint.__supertype__)
        if type(hint).__name__ == "InitVar":
            return self.read(hint.type)
        if type(hint).__name__ == "TypeAliasType":
            return self._named(hint, lambda: self.read(hint.__value__))
        if isinstance(hint, type) and not hasattr(hint, "__pydantic_validator__"):
            return self._class(hint)
        return self._by_pydantic(hint)

    def read_fields(
        self,
        fields: abc.Iterable[Field],
        descriptions: abc.Mapping[str, str],
        make: Load | None = None,
        others: object = MISSING,
    ) -> Hint:
        """An object. `others` is the hint of its unnamed members, if it may have any."""
        hints, properties, required = {}, {}, []
        for name, hint, is_required, default in fields:
            hints[name] = self.read(Annotated[hint, default] if is_field(default) else hint)
            schema = properties[name] = dict(hints[name].schema)
            if descriptions.get(name):
                schema["description"] = descriptions[name]
            if is_field(default):
                is_required, default = default.is_required(), default.default
            if is_required:
                required.append(name)
            elif default is not MISSING:
                with contextlib.suppress(ValueError):  # It is a sentinel.
                    schema["default"] = loads(dumps(default))

        schema = {"type": "object"}
        schema |= {"properties": properties} if properties or others is MISSING else {}
        schema |= {"required": required} if required else {}
        rest = Hint({}) if others is MISSING else self.read(others)
        if rest.schema or (others is MISSING and self._use in ("input", "output")):
            schema["additionalProperties"] = rest.schema or False
        load = _loaders.members({name: hint.load for name, hint in hints.items()}, rest.load, make)
        is_plain = not make and all(hint.is_plain for hint in (rest, *hints.values()))
        return Hint(schema, load, (dict,), is_plain)

    def _scalar(self, kind: type) -> Hint:
        loaders: dict[type, Load] = {int: _loaders.integer, float: float}
        if self._use == "text":
            loaders[bool] = _loaders.choice([("true", True), ("false", False)])
        return Hint({"type": _TYPES[kind]}, loaders.get(kind), (kind,))

    def _annotated(self, whole: object, base: object, metadata: abc.Iterable[object]) -> Hint:
        inner = self.read(base)
        found = read_metadata(metadata, inner.kinds)
        is_checked = self._use != "text" and "format" not in inner.schema
        if found is None or (found.rules and not is_checked):
            return self._by_pydantic(whole)
        return inner._replace(schema={**inner.schema, **found.rules, **found.notes})

    def _union(self, whole: object, args: abc.Sequence[object]) -> Hint:
        hints = [self.read(arg) for arg in args if arg is not types.NoneType]
        nulls = [{"type": "null"}] if len(hints) < len(args) else []
        schema = {"anyOf": [hint.schema for hint in hints] + nulls}
        kinds = tuple(kind for hint in hints for kind in hint.kinds)
        is_plain = all(hint.is_plain for hint in hints)
        # 1 and 1.0 are one JSON value, so either may be a choice or the other member's number.
        numbers = [hint.schema for hint in hints if {int, float} & set(hint.kinds)]
        is_ambiguous = len(numbers) > 1 and any("enum" in number for number in numbers)
        if len(hints) == 1:
            load = hints[0].load and _loaders.by_type({types.NoneType: None}, hints[0].load)
        elif self._use != "text" and len(set(kinds)) == len(kinds) and not is_ambiguous:
            loaders = {kind: hint.load for hint in hints for kind in hint.kinds}
            number = loaders.get(int) or loaders.get(float)
            load = _loaders.by_type({types.NoneType: None, **loaders}, number)
        elif self._use == "output" or (is_plain and self._use != "text"):
            load = None
        else:
            return self._by_pydantic(whole)
        return Hint(schema, load, kinds + (types.NoneType,) * len(nulls), is_plain)

    def _choice(self, options: abc.Sequence[object]) -> Hint:
        values = loads(dumps(options))
        kinds = tuple(dict.fromkeys(map(type, values)))
        if not all(kind in _TYPES for kind in kinds):
            raise TypeError(f"choices must be strings, numbers or booleans: {options}")
        schema = {"type": _TYPES[kinds[0]]} if len(kinds) == 1 else {}
        is_plain = not any(isinstance(option, enum.Enum) for option in options)
        sent = values
        if self._use == "text":
            sent = [value if isinstance(value, str) else dumps(value) for value in values]
        load = _loaders.choice(zip(sent, options, strict=True))
        return Hint({**schema, "enum": values}, load, kinds, is_plain)

    def _tuple(self, args: abc.Sequence[object]) -> Hint:
        hints = [self.read(arg) for arg in args]
        schema = {"type": "array", "prefixItems": [hint.schema for hint in hints]}
        load = _loaders.members(dict(enumerate(hint.load for hint in hints)), make=tuple)
        return Hint({**schema, "minItems": len(args), "maxItems": len(args)}, load, (list,), False)

    def _collection(self, origin: object, element: object) -> Hint:
        item, make = self.read(element), _COLLECTIONS[origin]
        schema: JsonObject = {"type": "array", "items": item.schema}
        schema |= {"uniqueItems": True} if make in (set, frozenset) else {}
        load = _loaders.members({}, item.load, make)
        return Hint(schema, load, (list,), item.is_plain and not make)

    def _class(self, cls: Any) -> Hint:
        package = cls.__module__.partition(".")[0]
        if issubclass(cls, enum.Enum):
            return self._choice(list(cls))
        if package == "datetime" and cls.__name__ in _DATE_FORMATS:
            return _formatted(_DATE_FORMATS[cls.__name__], cls.fromisoformat)
        if package == "uuid":
            return _formatted("uuid", cls)
        if package == "pathlib":
            return _formatted("path", cls)
        if hasattr(cls, "__dataclass_fields__") or hasattr(cls, "__required_keys__"):
            return self._named(cls, lambda: self._record(cls))
        return self._by_pydantic(cls)

    def _record(self, cls: Any) -> Hint:
        """A dataclass or a `TypedDict`."""
        hints, make = resolve_hints(cls), None
        is_generated = (cls.__doc__ or "").startswith(f"{cls.__name__}(")
        summary, descriptions = read_docstring(None if is_generated else cls.__doc__)
        if hasattr(cls, "__required_keys__"):
            fields = [Field(key, hint, _is_required(cls, key, hint)) for key, hint in hints.items()]
        elif self._use == "output":
            names = [field.name for field in sys.modules["dataclasses"].fields(cls)]
            fields = [Field(name, hints[name], True) for name in names]
        else:
            parameters = inspect.signature(cls).parameters
            fields = [
                Field(name, hints.get(name, Any), parameter.default is MISSING, parameter.default)
                for name, parameter in parameters.items()
            ]
            defaults = [field for field in fields if is_field(field.default)]

            def make(given: JsonObject) -> object:
                fill_defaults(given, defaults)
                return cls(**{name: given[name] for name in parameters if name in given})

        record = self.read_fields(fields, descriptions, make)
        record.schema.update({"description": summary} if summary else {})
        return record

    def _named(self, owner: Any, read: abc.Callable[[], Hint]) -> Hint:
        """Reads a type that may refer to itself."""
        if owner in self._open:
            name = self._open[owner] = self._open[owner] or self._new_prefix() + owner.__name__
            finished = self._finished

            def load(value: object) -> object:
                inner = finished[owner].load
                return inner(value) if inner else value

            kinds = (dict,) if isinstance(owner, type) else _ANY_KIND
            is_plain = not hasattr(owner, "__dataclass_fields__")
            return Hint({"$ref": f"#/$defs/{name}"}, load, kinds, is_plain)
        self._open[owner] = None
        hint = self._finished[owner] = read()
        if recurring := self._open.pop(owner):
            self._definitions[recurring] = hint.schema
        return hint

    def _new_prefix(self) -> str:
        """Keeps apart types that have the same name."""
        self._last_name += 1
        return "" if self._last_name == 1 else f"{self._last_name}."

    def _by_pydantic(self, hint: object) -> Hint:
        try:
            from ._pydantic import adapt
        except ImportError as cause:
            raise TypeError(f"the type hint {hint!r} needs pydantic 2: install it") from cause
        prefix = self._new_prefix()
        schema, load = adapt(hint, self._use, prefix)
        self._definitions |= {prefix + key: value for key, value in schema.pop("$defs", {}).items()}
        return Hint(schema, load, is_plain=False)


def _formatted(name: str, parse: Load) -> Hint:
    def load(text: object) -> object:
        try:
            return parse(text)
        except ValueError:
            raise ValueError(f'value is not a "{name}" (format)') from None

    return Hint({"type": "string", "format": name}, load, (str,), False)


def _is_required(cls: Any, key: str, hint: object) -> bool:
    """`__required_keys__` cannot see a qualifier that was written as a string."""
    while origin := typing.get_origin(hint):
        if origin in (typing.Required, typing.NotRequired):
            return origin is typing.Required
        if origin is not Annotated and getattr(origin, "_name", None) not in _QUALIFIERS:
            break
        hint = typing.get_args(hint)[0]
    return key in cls.__required_keys__
