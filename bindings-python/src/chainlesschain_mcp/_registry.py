"""Finds and installs MCP servers. Results are the plain dictionaries of docs/registry.md."""

import asyncio
import copy
import inspect
import json
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal, cast

from . import _native
from ._types import JsonObject

ErrorKind = Literal["not-found", "invalid", "refused", "busy", "unsupported", "failed"]


class RegistryError(Exception):
    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class CommunityRegistry:
    """The catalog and the installed servers, shared with the `mcp-sdk` command.

    `home` defaults to `MCP_SDK_HOME`, else the platform's data folder.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self._home = home

    async def get_all(self) -> list[JsonObject]:
        return await self.search("")

    async def search(self, query: str) -> list[JsonObject]:
        """The servers that match every word, in English or Chinese."""
        return cast(list[JsonObject], await self._call("search", query=query))

    async def get_detail(self, id: str) -> JsonObject:
        return cast(JsonObject, await self._call("detail", id=id))

    async def install(
        self,
        id: str,
        *,
        config: Mapping[str, object] | None = None,
        approve: Callable[[JsonObject], bool | Awaitable[bool]] | None = None,
        version: str | None = None,
        allow: Mapping[str, object] | None = None,
        allow_unsandboxed: bool = False,
        on_progress: Callable[[str], object] | None = None,
    ) -> JsonObject:
        """Installs or updates a server, or changes its settings.

        `approve` is given the permissions before anything is downloaded, and only `True` lets
        the install go on. Cancelling the task does not stop a download that has begun.
        """
        request = {
            "config": dict(config or {}),
            "version": version,
            "allow": None if allow is None else dict(allow),
            "allowUnsandboxed": allow_unsandboxed,
        }
        approved = None
        if approve:
            approved = (await self._call("plan", id=id, request=request))["permissions"]
            answer = approve(copy.deepcopy(approved))
            if (await answer if inspect.isawaitable(answer) else answer) is not True:
                raise RegistryError("refused", f"The permissions of {id} were not approved")
        result = await self._call("install", on_progress, id=id, request=request, approved=approved)
        return cast(JsonObject, result)

    async def uninstall(self, id: str, *, purge: bool = False) -> JsonObject:
        """The server's data stays, unless `purge` is set."""
        return cast(JsonObject, await self._call("uninstall", id=id, purge=purge))

    async def get_installed(self) -> list[JsonObject]:
        return cast(list[JsonObject], await self._call("installed"))

    async def check_updates(self) -> list[JsonObject]:
        """Asks npm and pip about every installed server."""
        return cast(list[JsonObject], await self._call("checkUpdates"))

    async def refresh(self, url: str | None = None) -> JsonObject:
        """Copies the entries at `url`, else `MCP_SDK_REGISTRY_URL`, else the official registry."""
        return cast(JsonObject, await self._call("refresh", url=url))

    async def _call(
        self, method: str, on_progress: Callable[[str], object] | None = None, **arguments: object
    ) -> Any:
        call = json.dumps({"home": self._home, "method": method, **arguments}, default=os.fspath)
        loop = asyncio.get_running_loop()
        report = (
            (lambda step: loop.call_soon_threadsafe(on_progress, step)) if on_progress else None
        )
        answer = json.loads(await asyncio.to_thread(_native.call_registry, call, report))
        if "error" in answer:
            raise RegistryError(**answer["error"])
        return answer["result"]
