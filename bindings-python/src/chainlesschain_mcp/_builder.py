"""Builds a server step by step."""

from collections.abc import Callable, Mapping
from typing import Any, Self, Unpack

from ._catalog import Definition
from ._server import MCPServer, merge
from ._spelling import snake
from ._types import (
    AuthType,
    ConnectionHook,
    ErrorHook,
    JsonObject,
    Middleware,
    Transport,
    TransportOptions,
)

#: Options that add to what is there, each with what takes one element.
_LISTS: dict[str, Callable[[MCPServer, Any], object]] = {
    "middleware": MCPServer.use,
    "on_connect": MCPServer.on_connect,
    "on_disconnect": MCPServer.on_disconnect,
    "on_error": MCPServer.on_error,
    "tools": MCPServer.add_tool,
    "resources": MCPServer.add_resource,
    "resource_templates": MCPServer.add_resource_template,
    "prompts": MCPServer.add_prompt,
    "methods": MCPServer.add_method,
}


class MCPServerBuilder:
    """Nothing is checked before `build`. The `add_…` methods are those of `MCPServer`."""

    def __init__(self) -> None:
        self._settings: JsonObject = {}
        self._steps: list[Callable[[MCPServer], object]] = []

    def from_(self, options: Mapping[str, Any] | None = None, /, **more: Any) -> Self:
        """Takes any options of `MCPServer`, and lists of definitions such as `tools`."""
        for key, value in {**(options or {}), **more}.items():
            if add := _LISTS.get(snake(key)):
                for element in value if isinstance(value, list | tuple) else [value]:
                    self._later(add, element)
            else:
                self._settings = merge(self._settings, {key: value})
        return self

    def name(self, name: str) -> Self:
        return self.from_(name=name)

    def version(self, version: str) -> Self:
        return self.from_(version=version)

    def description(self, description: str) -> Self:
        return self.from_(description=description)

    def instructions(self, instructions: str) -> Self:
        """Advice for the model on how to use the server."""
        return self.from_(instructions=instructions)

    def add_tool(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._later(MCPServer.add_tool, definition, **members)

    def add_resource(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._later(MCPServer.add_resource, definition, **members)

    def add_resource_template(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._later(MCPServer.add_resource_template, definition, **members)

    def add_prompt(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._later(MCPServer.add_prompt, definition, **members)

    def add_method(self, definition: Definition = None, /, **members: Any) -> Self:
        return self._later(MCPServer.add_method, definition, **members)

    def transport(self, type: Transport, **options: Unpack[TransportOptions]) -> Self:
        """The default is stdio."""
        return self.from_(options, transport=type)

    def auth(self, type: AuthType, **options: Any) -> Self:
        return self.from_(auth={**options, "type": type})

    def use(self, middleware: Middleware) -> Self:
        return self.from_(middleware=middleware)

    def on_connect(self, hook: ConnectionHook) -> Self:
        return self.from_(on_connect=hook)

    def on_disconnect(self, hook: ConnectionHook) -> Self:
        return self.from_(on_disconnect=hook)

    def on_error(self, hook: ErrorHook) -> Self:
        return self.from_(on_error=hook)

    def build(self) -> MCPServer:
        server = MCPServer(**self._settings)
        for step in self._steps:
            step(server)
        return server

    def _later(self, add: Callable[..., object], first: object, /, **members: Any) -> Self:
        self._steps.append(lambda server: add(server, first, **members))
        return self
