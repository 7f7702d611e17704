"""The types of options and definitions. The engine checks their values."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from ._context import Context

JsonObject = dict[str, Any]
Transport = Literal["stdio", "http"]
AuthType = Literal["bearer", "api-key", "basic", "custom"]
LogLevel = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]

CallNext = Callable[[], Awaitable[JsonObject]]
#: Returning nothing after `await call_next()` keeps that result.
Middleware = Callable[["Context", CallNext], Awaitable[object]]
#: Takes a stdio client, legacy session or listen request: its `id`, `kind` and `principal`.
ConnectionHook = Callable[[JsonObject], object]
#: Takes the error, and optionally its `summary` and the `reference` that the client was told.
ErrorHook = Callable[[BaseException], object] | Callable[[BaseException, JsonObject], object]
#: Suggests values for an argument. Takes the first one, two or three of `(prefix, others, ctx)`.
Completer = Callable[..., Sequence[str] | Awaitable[Sequence[str]]]


class TransportOptions(TypedDict, total=False):
    host: str
    port: int
    allowed_hosts: Sequence[str]
    allow_unauthenticated: bool
    auth: Mapping[str, Any] | None
    cors: bool | Mapping[str, Any]
    rate_limit: bool | Mapping[str, Any]
    sse: Mapping[str, int]
    #: `cert` and `key`: the contents of PEM files.
    tls: Mapping[str, str]
    #: `True` for one proxy in front, or their number.
    trust_proxy: bool | int
    metrics: bool
    log_level: Literal["info", "warn", "error"]
    max_message_size: int
    exit_on_close: bool
    log_to_stderr: bool


class ServerOptions(TransportOptions, total=False):
    version: str
    title: str
    description: str
    website_url: str
    icons: Sequence[JsonObject]
    instructions: str
    extensions: Mapping[str, JsonObject]
    transport: Transport | Mapping[str, Any]
    page_size: int
    expose_errors: bool
    cache: Mapping[str, Any]
    limits: Mapping[str, int]
    #: `url` and `secret`: the Redis that joins replicas into one server.
    cluster: Mapping[str, str | None]
    middleware: Sequence[Middleware]
    on_connect: ConnectionHook | Sequence[ConnectionHook]
    on_disconnect: ConnectionHook | Sequence[ConnectionHook]
    on_error: ErrorHook | Sequence[ErrorHook]


class MethodOptions(TypedDict, total=False):
    #: How long the handler may run. Time spent waiting for an answer does not count.
    timeout_ms: int
    #: `False` runs a plain function on the event loop, where it must not block.
    thread: bool


class _Described(MethodOptions, total=False):
    name: str
    title: str
    description: str
    icons: Sequence[JsonObject]
    meta: JsonObject


class ToolOptions(_Described, total=False):
    #: What a token or a custom principal must have to call it.
    scopes: Sequence[str]
    #: Runs as a task for clients that have the Tasks extension. `"required"` refuses the others.
    task: bool | Literal["required"]
    annotations: Mapping[str, Any]
    #: JSON Schema to use instead of the parameters' hints. The arguments then stay JSON values.
    input_schema: Mapping[str, Any]
    #: JSON Schema or a type to use instead of the return hint; `None` for no schema.
    output_schema: object


class ResourceOptions(_Described, total=False):
    mime_type: str
    size: int
    annotations: Mapping[str, Any]
    cache: Mapping[str, Any]
    complete: Mapping[str, Completer]
    #: Accept variables that hold a `..` segment or an absolute path.
    allow_traversal: bool


class PromptOptions(_Described, total=False):
    complete: Mapping[str, Completer]
