"""The exceptions that mean something to the engine."""

from typing import Any, Self

from ._native import loads


class ToolError(Exception):
    """A failure whose message is meant for the model. It becomes an `isError` result."""


class McpError(Exception):
    """A JSON-RPC error. Raised by a handler or middleware, it reaches the client as it is."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(code, message, data)
        self.code = code
        self.message = message
        self.data = data

    def __str__(self) -> str:
        return self.message

    @classmethod
    def _from_json(cls, text: str) -> Self:
        error = loads(text)
        return cls(error["code"], error["message"], error.get("data"))

    def _to_dict(self) -> dict[str, Any]:
        error = {"code": self.code, "message": self.message}
        return error if self.data is None else {**error, "data": self.data}


class Unserializable(ValueError):
    """JSON cannot hold a value. The message is this package's own, so a client may read it."""


class Invalid(Exception):
    """A value passed its JSON Schema, but cannot become the annotated type."""

    def __init__(self, *issues: tuple[str, str]) -> None:
        #: Each is a JSON pointer and a message.
        self.issues = issues

    def __str__(self) -> str:
        return "; ".join(f"{path or '(root)'}: {message}" for path, message in self.issues)

    @classmethod
    def at(cls, key: str | int, cause: Exception) -> Self:
        issues = cause.issues if isinstance(cause, Invalid) else (("", str(cause)),)
        return cls(*((f"/{key}{path}", message) for path, message in issues))
