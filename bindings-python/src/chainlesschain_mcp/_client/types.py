"""What a client takes and raises."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

from .._types import JsonObject, LogLevel

if TYPE_CHECKING:
    from ssl import SSLContext


class Command(NamedTuple):
    """A server to start as a child process. No shell reads the arguments."""

    command: str | os.PathLike[str]
    args: Sequence[str | os.PathLike[str]] = ()
    #: Added to the few variables that programs need, such as `PATH`. No others are inherited.
    env: Mapping[str, str] | None = None
    cwd: str | os.PathLike[str] | None = None
    #: A file or `subprocess.DEVNULL`. By default it is this process's.
    stderr: IO[Any] | int | None = None


class ClientError(Exception):
    """Why a `Client`'s request or connection failed.

    It is no `McpError`, so a handler that lets one escape does not pass another server's words on
    to its own client.

    Attributes:
        kind: `remote` is the server's JSON-RPC error, and `http` an HTTP error without one.
            `cancelled` means that the handler for one of the server's questions raised, or
            that the call's task was cancelled.
        code: The server's; otherwise -32001 for a timeout and -32000 for the rest.
        status: That of the HTTP response, if it was an error.
    """

    def __init__(self, failure: JsonObject) -> None:
        super().__init__(failure)
        self.kind: Literal["remote", "http", "protocol", "connection", "timeout", "cancelled"]
        self.kind = failure["kind"]
        self.code: int = failure["code"]
        self.message: str = failure["message"]
        self.data: Any = failure.get("data")
        self.status: int | None = failure.get("status")

    def __str__(self) -> str:
        return self.message


class ClientOptions(TypedDict, total=False):
    name: str
    version: str
    #: The only revision to speak. By default it is the newest that the server has.
    protocol_version: str | None
    capabilities: JsonObject
    #: `False` makes a server answer with an ordinary call, not a task.
    tasks: bool
    log_level: LogLevel
    timeout_ms: int
    max_total_timeout_ms: int
    probe_timeout_ms: int
    max_message_size: int

    # For a URL.
    transport: Literal["http", "sse"]
    headers: Mapping[str, str]
    ssl_context: "SSLContext"

    # Each takes a question's params and gives the answer. Setting one declares its capability.
    on_elicit: Callable[[JsonObject], object]
    on_sample: Callable[[JsonObject], object]
    on_roots: Callable[[], object] | Callable[[JsonObject], object]

    on_log: Callable[[JsonObject], object]
    on_resource_updated: Callable[[str], object]
    #: Takes `tools`, `prompts` or `resources`.
    on_list_changed: Callable[[str], object]
    #: Takes the method and params of every notification but progress.
    on_notification: Callable[[str, JsonObject], object]
    on_error: Callable[[BaseException], object]
    #: Takes the cause, unless the client itself closed.
    on_close: Callable[[ClientError | None], object]


class RequestOptions(TypedDict, total=False):
    #: The silence that ends the request. Progress, a live task and open questions extend it.
    timeout_ms: int
    on_progress: Callable[[JsonObject], object]
    #: Takes `taskId`, `status` and `statusMessage`, if the server makes a task of the call.
    on_task: Callable[[JsonObject], object]
    meta: JsonObject
