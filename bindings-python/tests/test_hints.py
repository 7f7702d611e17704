"""Every hint here is a string, as the first import makes it."""

from __future__ import annotations

import enum
import functools
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NewType, NotRequired, TypedDict
from uuid import UUID

import pydantic
import pytest
from annotated_types import Ge, Gt, Len, Predicate
from pydantic import BaseModel, Field
from support import call, failure, text

from chainlesschain_mcp import Client, ClientError, Context, InputRequired

UserId = NewType("UserId", int)


class Color(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Point:
    """A place.

    Attributes:
        x: Across.
    """

    x: float
    tags: list[str] = field(default_factory=list)


@dataclass
class Tree:
    children: list[Tree]


@dataclass
class Scaled:
    size: int
    factor: InitVar[int]

    def __post_init__(self, factor):
        if factor == 0:
            raise ValueError("factor must not be 0")
        self.size *= factor


class Span(TypedDict):
    start: date
    end: NotRequired[date]


class Address(BaseModel):
    zip_code: str = Field(alias="zip", pattern=r"^\d+$")


class Person(BaseModel):
    address: Address
    friends: list[Person] = []

    @pydantic.field_validator("address")
    @classmethod
    def known(cls, address):
        if address.zip_code == "0":
            raise ValueError("no such place")
        return address


def serve_identity(server, hint):
    received = []

    def identity(value):
        received.append(value)
        return value

    identity.__annotations__ = {"value": hint, "return": hint}
    server.tool(identity)
    return received


async def listed(server):
    async with Client(server) as client:
        return (await client.list_tools())["tools"][0]


ID = "12345678-1234-5678-1234-567812345678"
PERSON = {"address": {"zip": "1"}, "friends": [{"address": {"zip": "2"}, "friends": []}]}


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (int, 2.0, 2),
        (int, 9007199254740993, 9007199254740993),
        (int, -(10**60), -(10**60)),
        (float, 2, 2.0),
        (bool, True, True),
        (UserId, 7, 7),
        (int | None, None, None),
        (int | str, 2.0, 2),
        (int | float, 2.5, 2.5),
        (list[int] | list[str], ["a"], ["a"]),
        (date | list[date], ["2026-01-02"], [date(2026, 1, 2)]),
        (Literal["a", 1], 1, 1),
        (Literal[0] | float, 5, 5),
        (Literal[0.5] | int, 1, 1),
        (Color | None, "red", Color.RED),
        (Sequence[Color], ["blue"], [Color.BLUE]),
        (set[int], [1], {1}),
        (tuple[int, Color], [1, "red"], (1, Color.RED)),
        (tuple[float, ...], [1], (1.0,)),
        (Mapping[str, UUID], {"a": ID}, {"a": UUID(ID)}),
        (datetime, "2026-01-02T03:04:05+00:00", datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)),
        (time, "03:04:05", time(3, 4, 5)),
        (Path, "a", Path("a")),
        (Point, {"x": 1, "tags": []}, Point(1.0)),
        (Tree, {"children": [{"children": []}]}, Tree([Tree([])])),
        (Span, {"start": "2026-01-02"}, {"start": date(2026, 1, 2)}),
        (Person, PERSON, Person(**PERSON)),
        (list[Person | None], [PERSON, None], [Person(**PERSON), None]),
        (Point | Tree, {"children": []}, Tree([])),
        (Decimal, "1.10", Decimal("1.10")),
        (timedelta, "PT1M", timedelta(minutes=1)),
        (dict[int, str], {"1": "a"}, {1: "a"}),
    ],
    ids=repr,
)
async def test_a_value_arrives_as_its_type_and_goes_back_as_it_came(server, hint, sent, expected):
    received = serve_identity(server, hint)
    async with Client(server) as client:
        result = await client.call_tool("identity", {"value": sent})
    assert repr(received) == repr([expected])
    assert result["structuredContent"] == sent


@pytest.mark.parametrize(
    ("hint", "sent", "problem"),
    [
        (int, "x", '/value: value is not of type "integer"'),
        (int, 1e30, "/value: write an integer this large in full"),
        (float, 10**400, "out of range"),
        (Color, "green", "/value: value is not one of"),
        (Annotated[int, Ge(1)], 0, "(minimum)"),
        (Annotated[str | None, Len(1, 2)], "abc", "(maxLength)"),
        (Annotated[list[int], Field(min_length=1)], [], "(minItems)"),
        (Annotated[str, Field(pattern="^a")], "b", "(pattern)"),
        (Annotated[str, Predicate(str.islower)], "A", "/value: Predicate"),
        (Annotated[date, Gt(date(2026, 1, 1))], "2025-01-01", "/value: Input should be greater"),
        (list[Span], [{"start": "soon"}], '/value/0/start: value is not a "date"'),
        (Span, {}, '"start" is a required property'),
        (Point, {"x": 1, "tgas": []}, "'tgas' was unexpected"),
        (Scaled, {"size": 1, "factor": 0}, "/value: factor must not be 0"),
        (Person, {"address": {"zip": "0"}}, "/value/address: Value error, no such place"),
    ],
    ids=lambda value: repr(value)[:40],
)
async def test_a_wrong_value_is_named_and_runs_nothing(server, hint, sent, problem):
    received = serve_identity(server, hint)
    assert problem in failure(await call(server, "identity", value=sent))
    assert received == []


async def test_a_misspelled_argument_is_named(server):
    @server.tool
    def search(query: str = ""): ...

    assert "'qurey' was unexpected" in failure(await call(server, "search", qurey="a"))


async def test_a_misspelled_field_of_a_model_is_named_unless_the_model_allows_it(server):
    class Strict(BaseModel):
        street: str = ""

    class Lenient(BaseModel, extra="ignore"):
        inner: Strict | None = None

    @server.tool
    def ship(to: Lenient) -> str:
        return "shipped"

    assert text(await call(server, "ship", to={"other": 1})) == "shipped"
    assert "/to/inner" in failure(await call(server, "ship", to={"inner": {"stret": "a"}}))


async def test_the_schemas_of_a_function(server):
    @dataclass
    class Local:
        count: int

    @server.tool(annotations={"read_only_hint": True}, meta={"my_key": 1})
    async def draw(
        at: Point, ctx: Context, color: Color = Color.RED, width: Annotated[int, Ge(1), "Thick"] = 1
    ) -> Local | InputRequired:
        """Draw a dot."""

    point = {
        "type": "object",
        "properties": {
            "x": {"type": "number", "description": "Across."},
            "tags": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["x"],
        "additionalProperties": False,
        "description": "A place.",
    }
    assert await listed(server) == {
        "name": "draw",
        "description": "Draw a dot.",
        "annotations": {"readOnlyHint": True},
        "_meta": {"my_key": 1},
        "inputSchema": {
            "type": "object",
            "properties": {
                "at": point,
                "color": {"type": "string", "enum": ["red", "blue"], "default": "red"},
                "width": {"type": "integer", "minimum": 1, "description": "Thick", "default": 1},
            },
            "required": ["at"],
            "additionalProperties": False,
        },
        "outputSchema": {
            "type": "object",
            "properties": {"count": {"type": "integer"}},
            "required": ["count"],
            "additionalProperties": False,
        },
    }


@pytest.mark.parametrize(
    "hint", [str, str | None, Annotated[str, "Words"], None, dict, dict[str, Any], Any]
)
async def test_text_and_free_results_have_no_output_schema(server, hint):
    serve_identity(server, hint)
    assert "outputSchema" not in await listed(server)


async def test_a_default_that_json_cannot_state_is_left_out(server):
    serve_identity(server, pydantic.create_model("Limit", most=(float, float("inf"))))
    limit = (await listed(server))["inputSchema"]["properties"]["value"]
    assert limit["properties"] == {"most": {"title": "Most", "type": "number"}}


async def test_models_with_one_name_stay_apart(server):
    other = pydantic.create_model("Address", street=(str, ...))
    serve_identity(server, tuple[list[Address], list[other]])
    items = (await listed(server))["inputSchema"]["properties"]["value"]["prefixItems"]
    assert [item["items"]["required"] for item in items] == [["zip"], ["street"]]


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    a (int): The first,\n        at length.\n    b: Note: second.\n",
        "Parameters\n----------\na : int\n    The first,\n    at length.\nb\n    Note: second.\n",
        ":param int a: The first,\n    at length.\n:type a: int\n:param b: Note: second.\n",
    ],
)
async def test_docstring_styles(server, section):
    def add(a: int, b: int): ...

    rest = "Returns\n-------\nThe sum."
    add.__doc__ = f"Add.\n\n{section}\n{rest}"
    tool = await listed(server.add_tool(add))
    described = [field["description"] for field in tool["inputSchema"]["properties"].values()]
    assert described == ["The first, at length.", "Note: second."]
    assert tool["description"].split() == ["Add.", *rest.split()]


async def test_a_field_as_a_default(server):
    @server.tool
    def page(size: int = Field(3, le=5), name: str = Field(description="Whose")) -> str:
        return f"{name} {size}"

    assert text(await call(server, "page", name="a")) == "a 3"
    assert "(maximum)" in failure(await call(server, "page", name="a", size=6))
    assert "required" in failure(await call(server, "page"))


async def test_a_field_as_the_default_of_a_dataclass(server):
    @dataclass
    class Page:
        size: int = Field(3, le=5)

    received = serve_identity(server, Page)
    await call(server, "identity", value={})
    assert received == [Page(3)]


async def test_a_variable_is_a_list_exactly_when_its_hint_is(server):
    def one(path: str): ...
    def many(path: list[int] | None = None):
        return repr(path)

    with pytest.raises(TypeError, match=r"write \{\+path\}"):
        server.resource("t://{path*}")(one)
    with pytest.raises(TypeError, match=r"write path\*"):
        server.resource("t://all{?path}")(many)
    server.resource("t://all{?path*}")(many)
    async with Client(server) as client:
        result = await client.read_resource("t://all?path=1&path=2")
    assert result["contents"][0]["text"] == "[1, 2]"


async def test_methods_partials_and_decorated_functions(server):
    class Counter:
        def add(self, amount: int, **labels: Color) -> str:
            return f"{amount} {labels}"

        async def __call__(self, amount: int) -> str:
            return f"called {amount}"

    async def whose(user: str, what: str) -> str:
        return f"{user}'s {what}"

    @functools.wraps(whose)
    def wrapped(**arguments):
        return whose(**arguments)

    server.add_tool(Counter().add).add_tool(Counter()).add_tool(wrapped, name="wrapped")
    server.add_tool(functools.partial(whose, user="ada"))
    assert text(await call(server, "add", amount=1, a="red")) == "1 {'a': <Color.RED: 'red'>}"
    assert text(await call(server, "Counter", amount=1)) == "called 1"
    assert text(await call(server, "wrapped", user="a", what="b")) == "a's b"
    assert text(await call(server, "whose", what="cat")) == "ada's cat"
    assert "unexpected" in failure(await call(server, "whose", what="cat", user="eve"))


async def test_variables_and_prompt_arguments_become_their_types(server):
    @server.resource("t://{count}/{color}{?loud,unused}")
    def item(count: Annotated[int, Ge(1)], color: Color, loud: bool | None = None) -> str:
        return repr((count, color.name, loud))

    @server.prompt
    def plan(days: int, start: date) -> str:
        return repr((days, start.day))

    async with Client(server) as client:
        result = await client.read_resource("t://2/red?loud=true&unused=1")
        assert result["contents"][0]["text"] == "(2, 'RED', True)"
        for uri, problem in [("t://0/red", "/count: "), ("t://1/pink", "one of red, blue")]:
            with pytest.raises(ClientError, match=problem):
                await client.read_resource(uri)
        result = await client.get_prompt("plan", {"days": "3", "start": "2026-01-02"})
        assert result["messages"][0]["content"]["text"] == "(3, 2)"


def test_a_function_that_cannot_be_served_is_refused_by_name(server):
    def unknown(value: Nowhere): ...  # noqa: F821
    def opaque(value: pytest.Config): ...
    def positional(*values: int): ...
    def generator():
        yield

    for function, problem in [
        (unknown, "Nowhere"),
        (opaque, "has no JSON Schema"),
        (positional, "by name"),
        (generator, "generator"),
    ]:
        with pytest.raises(TypeError, match=f'tool "{function.__name__}": .*{problem}'):
            server.tool(function)
    with pytest.raises(TypeError, match="parameter key is not a variable"):
        server.resource("t://{id}")(lambda key: key)
