"""Splits a definition into the engine's members and the functions that stay in Python."""

import enum
import functools
import inspect
import re
import types
import typing
from collections.abc import Awaitable, Mapping
from typing import Annotated, Any

from ._annotations import is_field
from ._calls import Handler, Invoke
from ._context import Context
from ._docstrings import read_docstring
from ._errors import Invalid
from ._hints import MISSING, Field, Load, Reader, fill_defaults, read_schema, resolve_hints
from ._questions import InputRequired
from ._spelling import snake
from ._types import JsonObject
from ._workers import Function, as_async, taking_up_to


class Kind(enum.IntEnum):
    """In the order of the engine's `Kind::ALL`."""

    TOOL = 0
    RESOURCE = 1
    TEMPLATE = 2
    PROMPT = 3
    METHOD = 4


def prepare(
    kind: Kind, function: Function | None, given: Mapping[str, Any]
) -> tuple[JsonObject, Handler]:
    """From a function with type hints, or else from a `handler` that takes `(args, ctx)`."""
    members = dict(given)

    def take(name: str, default: object = None) -> Any:
        return members.pop(_key(members, name), default)

    thread, complete = take("thread", True), take("complete") or {}
    members["generated"] = []
    if function is None:
        invoke = _read_handler(take("handler"), members, thread)
    else:
        invoke = _read_function(kind, function, members, thread)
    _generate(members, "output")
    if complete:
        members["complete"] = list(complete)
    completers = {name: taking_up_to(3, it, thread=thread) for name, it in complete.items()}
    return members, Handler(invoke, completers)


def _key(members: JsonObject, name: str) -> str:
    """`name` as the user spelled it."""
    return next((key for key in members if snake(key) == name), name)


def _generate(members: JsonObject, side: typing.Literal["input", "output"]) -> Load | None:
    """Replaces a type that stands for a schema."""
    key = _key(members, f"{side}_schema")
    if isinstance(members.get(key), Mapping | None):
        return None
    hint = read_schema(members[key], side)
    members[key] = hint.schema
    members["generated"].append(f"{side}Schema")
    return hint.load


def _read_handler(handler: Any, members: JsonObject, thread: bool) -> Invoke:
    if not callable(handler):
        raise TypeError("handler must be a function")
    call, load = taking_up_to(2, handler, thread=thread), _generate(members, "input")
    if load is None:
        return call

    def invoke(arguments: JsonObject, ctx: Context) -> Awaitable[Any]:
        try:
            return call(load(arguments), ctx)
        except ValueError as cause:
            raise Invalid(("", str(cause))) from cause

    return invoke


def _read_function(kind: Kind, function: Function, members: JsonObject, thread: bool) -> Invoke:
    call = as_async(function, thread=thread)
    source = _source_of(function)
    hints = resolve_hints(source)
    summary, descriptions = read_docstring(source.__doc__)
    members.setdefault("name", name_of(function))
    if kind != Kind.METHOD:
        members.setdefault("description", summary)
    if kind == Kind.TOOL:
        members.setdefault(_key(members, "output_schema"), _structured(hints.get("return", Any)))

    fields, ctx_name, others = _read_parameters(function, hints)
    load = None
    if kind in (Kind.RESOURCE, Kind.TEMPLATE):
        load = _read_variables(members.get(_key(members, "uri_template"), ""), fields, others)
    elif not isinstance(members.get(key := _key(members, "input_schema")), Mapping):
        reader = Reader("input")
        hint = reader.finish(reader.read_fields(fields, descriptions, others=others))
        members[key], load = hint.schema, hint.load
        members["generated"].append("inputSchema")
    defaults = [field for field in fields if is_field(field.default)]

    def invoke(arguments: JsonObject, ctx: Context) -> Awaitable[Any]:
        if load:
            arguments = load(arguments)
        if defaults:
            fill_defaults(arguments, defaults)
        if ctx_name:
            arguments[ctx_name] = ctx
        return call(**arguments)

    return invoke


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def _source_of(function: Any) -> Any:
    """What holds the hints and the docstring."""
    while isinstance(function, functools.partial):
        function = function.func
    is_described = inspect.isroutine(function) or hasattr(function, "__wrapped__")
    return function if is_described else function.__call__


def _read_parameters(
    function: Function, hints: JsonObject
) -> tuple[list[Field], str | None, object]:
    """The arguments, the parameter that takes the context, and the hint of `**others`."""
    fields: list[Field] = []
    ctx_name, others = None, MISSING
    # What a partial has fixed, such as a user id, is not the client's to see or replace.
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    for name, parameter in inspect.signature(function).parameters.items():
        hint = hints.get(name, Any)
        if name in fixed:
            continue
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
            raise TypeError(f"parameter {parameter} cannot be passed by name")
        if parameter.kind == parameter.VAR_KEYWORD:
            if fixed:
                raise TypeError(f"a client could replace a partial's keywords through **{name}")
            others = hint
        elif Context in _alternatives(hint) or (name == "ctx" and name not in hints):
            ctx_name = name
        else:
            fields.append(Field(name, hint, parameter.default is MISSING, parameter.default))
    return fields, ctx_name, others


def _read_variables(template: str, fields: list[Field], others: object) -> Load | None:
    variables = dict(re.findall(r"(\w+)(\*?)", " ".join(re.findall(r"\{(.*?)\}", template))))
    for field in fields:
        if field.name in variables:
            _check_shape(field, is_list=variables[field.name] == "*")
        elif field.is_required:
            raise TypeError(f"parameter {field.name} is not a variable of the URI")
    taken = {field.name: field.is_required for field in fields}

    def select(found: JsonObject) -> JsonObject:
        # The variables of a query may be left out.
        if absent := [name for name, is_needed in taken.items() if is_needed and name not in found]:
            raise Invalid(*((f"/{name}", "the URI must give this") for name in absent))
        return {name: found[name] for name in found if name in taken or others is not MISSING}

    return Reader("text").read_fields(fields, {}, select, others).load


def _check_shape(field: Field, is_list: bool) -> None:
    """No schema checks a URI's variables, so the template has to give what the hint promises."""
    name, kinds = field.name, set(read_schema(field.hint, "text").kinds)
    if is_list and list not in kinds:
        raise TypeError(f"{name}* gives a list: annotate it so, or write {{+{name}}} for a path")
    if not is_list and kinds <= {list, dict, types.NoneType}:
        raise TypeError(f"variable {name} gives one string: write {name}* in the URI for a list")


def _alternatives(hint: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return typing.get_args(hint) if is_union else (hint,)


def _structured(returned: Any) -> object:
    """The type of a tool's structured content; `None` if it returns text or is free to choose."""

    def is_free(hint: Any) -> bool:
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is Annotated:
            return is_free(args[0])
        is_any_object = origin in (dict, Mapping) and args[1:] in ((), (Any,), (object,))
        return is_any_object or hint in (Any, object)

    def is_text(hint: Any) -> bool:
        if typing.get_origin(hint) is Annotated:
            return all(map(is_text, _alternatives(typing.get_args(hint)[0])))
        return hint in (str, types.NoneType, typing.NoReturn, typing.Never)

    kept = [hint for hint in _alternatives(returned) if hint is not InputRequired]
    return None if all(map(is_text, kept)) or any(map(is_free, kept)) else typing.Union[*kept]
