"""The tools, resources, prompts and custom methods of a server."""

import abc
import itertools
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar, Unpack, overload

from ._bridge import Bridge
from ._calls import Handler
from ._definitions import Kind, name_of, prepare
from ._native import Engine, dumps
from ._spelling import Spelling
from ._types import MethodOptions, PromptOptions, ResourceOptions, ToolOptions
from ._workers import Function

_F = TypeVar("_F", bound=Function)
#: A function with type hints, or members whose `handler` takes `(args, ctx)`.
Definition = Function | Mapping[str, Any] | None


class Catalog(abc.ABC):
    """Anything may be added or removed while the server runs; its clients are told."""

    def __init__(self) -> None:
        self._handlers: dict[int, Handler] = {}
        self._registered: dict[int, tuple[Kind, str]] = {}
        self._handler_ids = itertools.count()

    @property
    @abc.abstractmethod
    def _bridge(self) -> Bridge: ...

    @overload
    def tool(self, function: _F, /, **options: Unpack[ToolOptions]) -> _F: ...
    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[_F], _F]: ...
    def tool(self, function: Function | None = None, /, **options: Any) -> Function:
        """Serves a function as a tool. Its hints and docstring describe it."""
        decorate = self._decorator(Kind.TOOL, options)
        return decorate if function is None else decorate(function)

    def resource(self, uri: str, /, **options: Unpack[ResourceOptions]) -> Callable[[_F], _F]:
        """Serves a function at a URI, or at a template whose variables are its parameters."""
        if not isinstance(uri, str):
            raise TypeError('a resource needs its URI: @server.resource("scheme://path")')
        if "{" in uri:
            return self._decorator(Kind.TEMPLATE, {**options, "uri_template": uri})
        return self._decorator(Kind.RESOURCE, {**options, "uri": uri})

    @overload
    def prompt(self, function: _F, /, **options: Unpack[PromptOptions]) -> _F: ...
    @overload
    def prompt(self, /, **options: Unpack[PromptOptions]) -> Callable[[_F], _F]: ...
    def prompt(self, function: Function | None = None, /, **options: Any) -> Function:
        """Serves a function as a prompt. It returns a string, or a result with `messages`."""
        decorate = self._decorator(Kind.PROMPT, options)
        return decorate if function is None else decorate(function)

    def method(self, name: str, /, **options: Unpack[MethodOptions]) -> Callable[[_F], _F]:
        """Serves a request that the protocol does not define."""
        return self._decorator(Kind.METHOD, {**options, "name": name})

    def add_tool(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._add(Kind.TOOL, definition, members)

    def add_resource(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._add(Kind.RESOURCE, definition, members)

    def add_resource_template(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._add(Kind.TEMPLATE, definition, members)

    def add_prompt(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._add(Kind.PROMPT, definition, members)

    def add_method(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._add(Kind.METHOD, definition, members)

    def remove_tool(self, name: str) -> bool:
        """Like the other removals, it gives whether there was one. Running calls go on."""
        return self._remove(Kind.TOOL, name)

    def remove_resource(self, uri: str) -> bool:
        return self._remove(Kind.RESOURCE, uri)

    def remove_resource_template(self, uri_template: str) -> bool:
        return self._remove(Kind.TEMPLATE, uri_template)

    def remove_prompt(self, name: str) -> bool:
        return self._remove(Kind.PROMPT, name)

    def remove_method(self, name: str) -> bool:
        return self._remove(Kind.METHOD, name)

    def _decorator(self, kind: Kind, members: Mapping[str, Any]) -> Callable[[_F], _F]:
        def decorate(function: _F) -> _F:
            if not callable(function):
                raise TypeError(f"expected a function, not {function!r}: give a name as name=…")
            self._add(kind, function, members)
            return function

        return decorate

    def _add(self, kind: Kind, definition: Definition, members: Mapping[str, Any]) -> Self:
        if isinstance(definition, Mapping):
            return self._add(kind, None, {**definition, **members})
        spelling = Spelling()
        try:
            members, handler = prepare(kind, definition, members)
            json = dumps(spelling.convert(members))
        except (TypeError, ValueError) as cause:
            name = name_of(definition) if definition else members.get("name", members.get("uri"))
            raise TypeError(f"{kind.name.lower()} {dumps(name)}: {cause}") from cause
        handler_id = next(self._handler_ids)
        # First, since another thread's loop may call it as soon as it is registered.
        self._handlers[handler_id] = handler
        try:
            with self._bridge as engine:
                engine.register(kind, json, handler_id)
        except ValueError as error:
            del self._handlers[handler_id]
            raise spelling.restore(error) from None
        self._registered[handler_id] = kind, json
        return self

    def _remove(self, kind: Kind, key: str) -> bool:
        with self._bridge as engine:
            handler_id = engine.unregister(kind, key)
        if handler_id is not None:
            del self._handlers[handler_id], self._registered[handler_id]
        return handler_id is not None

    def _register_all(self, engine: Engine) -> None:
        for handler_id, (kind, json) in self._registered.items():
            engine.register(kind, json, handler_id)
