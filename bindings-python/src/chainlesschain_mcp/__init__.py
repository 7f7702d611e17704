"""Model Context Protocol servers and clients, on a native engine."""

from typing import TYPE_CHECKING

from . import _native
from ._builder import MCPServerBuilder
from ._client.client import Client
from ._client.types import ClientError, Command
from ._context import Context
from ._errors import McpError, ToolError
from ._questions import Accepted, Declined, InputRequired, input_required
from ._server import MCPServer
from ._types import CallNext, JsonObject, LogLevel

if TYPE_CHECKING:
    from ._registry import CommunityRegistry, RegistryError
else:

    def __getattr__(name: str) -> object:
        """Loads the registry on first use, as a server has no need of it."""
        if name not in {"CommunityRegistry", "RegistryError"}:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _registry

        return getattr(_registry, name)


#: The first revision. A server speaks all of `SUPPORTED_PROTOCOL_VERSIONS` at once.
PROTOCOL_VERSION = "2024-11-05"
#: Newest first.
SUPPORTED_PROTOCOL_VERSIONS = tuple(_native.revisions())
LATEST_PROTOCOL_VERSION = SUPPORTED_PROTOCOL_VERSIONS[0]

__all__ = [
    "LATEST_PROTOCOL_VERSION",
    "PROTOCOL_VERSION",
    "SUPPORTED_PROTOCOL_VERSIONS",
    "Accepted",
    "CallNext",
    "Client",
    "ClientError",
    "Command",
    "CommunityRegistry",
    "Context",
    "Declined",
    "InputRequired",
    "JsonObject",
    "LogLevel",
    "MCPServer",
    "MCPServerBuilder",
    "McpError",
    "RegistryError",
    "ToolError",
    "input_required",
]
