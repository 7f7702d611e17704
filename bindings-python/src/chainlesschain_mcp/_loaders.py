"""Functions that turn a JSON value, which has passed its schema, into the annotated type."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._errors import Invalid

Load = Callable[[Any], Any]
#: How constructors refuse a value.
_REFUSALS = (Invalid, ValueError, OverflowError)


def integer(number: float) -> int:
    """JSON Schema counts `2.0` as an integer."""
    if type(number) is float and abs(number) >= 2**53:
        raise ValueError("write an integer this large in full, with no fraction or exponent")
    return int(number)


def choice(options: Iterable[tuple[object, object]]) -> Load:
    """Each option is what the client sends, and what the handler gets."""
    table = dict(options)

    def load(value: object) -> object:
        if value not in table:
            raise ValueError(f"must be one of {', '.join(map(str, table))}")
        return table[value]

    return load


def by_type(loaders: Mapping[type, Load | None], otherwise: Load | None = None) -> Load:
    def load(value: object) -> object:
        chosen = loaders.get(type(value), otherwise)
        return chosen(value) if chosen else value

    return load


def members(
    loaders: Mapping[Any, Load | None], otherwise: Load | None = None, make: Load | None = None
) -> Load | None:
    """Loads the members of an object or array in place, and then calls `make` on it."""
    if not otherwise and not any(loaders.values()):
        return make

    def load(container: Any) -> Any:
        for key in container if type(container) is dict else range(len(container)):
            if chosen := loaders.get(key, otherwise):
                try:
                    container[key] = chosen(container[key])
                except _REFUSALS as cause:
                    raise Invalid.at(key, cause) from cause
        return make(container) if make else container

    return load
