"""The client's methods."""

import asyncio
from collections.abc import Mapping
from typing import Any, Self, Unpack

from .._native import dumps
from .._types import JsonObject, LogLevel
from .connection import Connection, Target
from .types import ClientOptions, RequestOptions


class Client:
    """A client of any MCP server, in any revision: in memory, as a child process or over HTTP.

    Results are the protocol's own objects, as dicts. Lists come with every page joined. To give up
    on a request, cancel the task that awaits it.
    """

    def __init__(self, target: Target, **options: Unpack[ClientOptions]) -> None:
        self._target = target
        self._options = options
        self._connection: Connection | None = None

    async def connect(self) -> Self:
        """Returns once the handshake is over. `async with` calls this and `close`."""
        if self._connection and not self._connection.closed.done():
            raise RuntimeError("The client is already connected")
        self._connection = Connection(self._target, self._options)
        try:
            failure = await asyncio.shield(self._connection.opened)
        except asyncio.CancelledError:
            await self.close()
            raise
        if failure:
            raise failure
        return self

    async def close(self) -> None:
        """Fails open requests, ends the session, and returns once a child process has gone."""
        if self._connection:
            with self._connection as engine:
                engine.close()
            await asyncio.shield(self._connection.closed)

    async def __aenter__(self) -> Self:
        return await self.connect()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def server(self) -> JsonObject:
        """`serverInfo`, `capabilities`, `instructions`, `protocolVersion` and `transport`."""
        if self._connected.server is None:
            raise RuntimeError("The client has not finished connecting")
        return self._connected.server

    @property
    def protocol_version(self) -> str:
        return str(self.server["protocolVersion"])

    async def list_tools(self, **options: Unpack[RequestOptions]) -> JsonObject:
        return await self._connected.request("tools/list", {}, options, True)

    async def list_prompts(self, **options: Unpack[RequestOptions]) -> JsonObject:
        return await self._connected.request("prompts/list", {}, options, True)

    async def list_resources(self, **options: Unpack[RequestOptions]) -> JsonObject:
        return await self._connected.request("resources/list", {}, options, True)

    async def list_resource_templates(self, **options: Unpack[RequestOptions]) -> JsonObject:
        return await self._connected.request("resources/templates/list", {}, options, True)

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        **options: Unpack[RequestOptions],
    ) -> JsonObject:
        """A tool's own failure is a result with `isError`, not an exception."""
        params = {"name": name, "arguments": arguments or {}}
        return await self.request("tools/call", params, **options)

    async def task_result(self, task_id: str, **options: Unpack[RequestOptions]) -> JsonObject:
        """Follows a task that another client began, by the id that its `on_task` was given."""
        return await self.request("tasks/result", {"taskId": task_id}, **options)

    async def get_prompt(
        self,
        name: str,
        arguments: Mapping[str, str] | None = None,
        **options: Unpack[RequestOptions],
    ) -> JsonObject:
        params = {"name": name, "arguments": arguments or {}}
        return await self.request("prompts/get", params, **options)

    async def read_resource(self, uri: str, **options: Unpack[RequestOptions]) -> JsonObject:
        return await self.request("resources/read", {"uri": uri}, **options)

    async def subscribe_resource(self, uri: str, **options: Unpack[RequestOptions]) -> JsonObject:
        """Once this returns, the resource's updates reach `on_resource_updated`."""
        return await self.request("resources/subscribe", {"uri": uri}, **options)

    async def unsubscribe_resource(self, uri: str, **options: Unpack[RequestOptions]) -> JsonObject:
        return await self.request("resources/unsubscribe", {"uri": uri}, **options)

    async def complete(
        self, params: Mapping[str, Any], **options: Unpack[RequestOptions]
    ) -> JsonObject:
        """`params` has the `ref` of a prompt or template, and the `argument` being typed."""
        return await self.request("completion/complete", params, **options)

    async def set_logging_level(
        self, level: LogLevel, **options: Unpack[RequestOptions]
    ) -> JsonObject:
        return await self.request("logging/setLevel", {"level": level}, **options)

    async def ping(self, **options: Unpack[RequestOptions]) -> JsonObject:
        return await self.request("ping", **options)

    async def request(
        self,
        method: str,
        params: Mapping[str, Any] | None = None,
        **options: Unpack[RequestOptions],
    ) -> JsonObject:
        """Sends any request. For a list it gives one page."""
        return await self._connected.request(method, params or {}, options, False)

    def send_notification(self, method: str, params: Mapping[str, Any] | None = None) -> None:
        with self._connected as engine:
            engine.notify(method, dumps(params or {}))

    @property
    def _connected(self) -> Connection:
        if not self._connection:
            raise RuntimeError("The client is not connected: use `async with Client(…) as client`")
        return self._connection
