"""Handlers of the extra cases that name no SDK, so that ours and the peer run the same code."""

import functools
from collections.abc import Awaitable, Callable
from typing import Annotated

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

Query = Annotated[str, Field(min_length=1)]
Limit = Annotated[int, Field(ge=1, le=100)]


class RowModel(BaseModel):
    id: int
    title: str
    score: float
    tags: list[str]


class FoundModel(BaseModel):
    rows: list[RowModel]


class Row(TypedDict):
    id: int
    title: str
    score: float
    tags: list[str]


class Found(TypedDict):
    rows: list[Row]


async def search_typed(query: Query, limit: Limit, tags: list[str]) -> FoundModel:
    return FoundModel(
        rows=[
            RowModel(id=id, title=f"{query} {id}", score=1 / (id + 2), tags=tags)
            for id in range(limit)
        ]
    )


def search_sync(query: Query, limit: Limit, tags: list[str]) -> Found:
    return {
        "rows": [
            {"id": id, "title": f"{query} {id}", "score": 1 / (id + 2), "tags": tags}
            for id in range(limit)
        ]
    }


@functools.cache
def _bytes_of(size: int) -> bytes:
    return b"abc" * (size // 3)


async def blob(size: int) -> bytes:
    return _bytes_of(size)


def reader_of(shelf: int) -> Callable[[str], Awaitable[str]]:
    async def read(id: str) -> str:
        return f"{shelf} {id}"

    return read
