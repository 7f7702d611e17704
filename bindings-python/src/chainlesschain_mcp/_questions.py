"""Questions for the client, as a handler writes them, and their answers."""

from collections.abc import Mapping
from typing import Any, Generic, Literal, TypeVar, final

from ._hints import Load, read_schema
from ._native import dumps
from ._spelling import camel
from ._types import JsonObject

_Content = TypeVar("_Content")


class Accepted(Generic[_Content]):
    """The user filled in the form, or agreed to open the page."""

    __match_args__ = ("content",)
    action: Literal["accept"] = "accept"

    def __init__(self, content: _Content) -> None:
        self.content = content

    def __repr__(self) -> str:
        return f"Accepted({self.content!r})"


class Declined:
    """The user said no (`decline`), or dismissed the question (`cancel`)."""

    __match_args__ = ("action",)
    content: None = None

    def __init__(self, action: Literal["decline", "cancel"]) -> None:
        self.action = action

    def __repr__(self) -> str:
        return f"Declined({self.action!r})"


@final
class InputRequired:
    """What `input_required` gives."""

    def __init__(self, json: str) -> None:
        self._json = json


def input_required(
    requests: Mapping[str, Mapping[str, Any]] | None = None, state: object = None
) -> InputRequired:
    """Return this from a handler to ask without waiting.

    Each request is `{"method": …, "params": …}`. The handler runs again from its start, with the
    answers in `ctx.input_responses` under the same keys, and `state` in `ctx.state`.
    """
    encoded = {key: encode(request)[0] for key, request in (requests or {}).items()}
    return InputRequired(dumps({"requests": encoded, "state": state}))


def encode(request: Mapping[str, Any]) -> tuple[JsonObject, Load | None]:
    """A request in the engine's form, and what makes its form's type from an answer."""
    params = {camel(key): value for key, value in request.get("params", {}).items()}
    form = params.get("requestedSchema")
    if form is None or isinstance(form, Mapping):
        return {**request, "params": params}, None
    hint = read_schema(form, "form")
    fields = hint.schema.get("properties", {})
    fields = {name: _without_null(field) for name, field in fields.items()}
    params["requestedSchema"] = {**hint.schema, "properties": fields}
    return {**request, "params": params, "generated": True}, hint.load


def _without_null(field: JsonObject) -> JsonObject:
    """`str | None = None` is how Python writes a text field that may be left empty."""
    field = {key: value for key, value in field.items() if (key, value) != ("default", None)}
    match field.get("anyOf"):
        case [inner, {"type": "null"}]:
            del field["anyOf"]
            return {**inner, **field}
    return field
