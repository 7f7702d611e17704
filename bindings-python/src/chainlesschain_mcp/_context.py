"""One request, as its handler and middleware see it."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast, overload

from ._errors import Invalid, McpError
from ._native import dumps, unfit_answer
from ._questions import Accepted, Declined, encode
from ._run import Run
from ._types import JsonObject, LogLevel

_Form = TypeVar("_Form")


class Context:
    """A handler gets this through a parameter that is annotated with it.

    Everything here works from a worker thread too; there, ask with `asyncio.run(ctx.elicit(…))`.
    """

    _parsed: JsonObject | None = None

    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def _details(self) -> JsonObject:
        if self._parsed is None:
            self._parsed = self._run.request.details()
        return self._parsed

    @property
    def cancelled(self) -> bool:
        """For a handler in a thread to poll. An async one gets `asyncio.CancelledError`."""
        return self._run.is_cancelled

    @property
    def method(self) -> str:
        return cast(str, self._details["message"]["method"])

    @property
    def params(self) -> Mapping[str, Any]:
        """As the client sent them. Changing them has no effect."""
        return self._details["message"].get("params") or {}

    @property
    def meta(self) -> Mapping[str, Any]:
        """The request's `_meta`."""
        return self.params.get("_meta") or {}

    @property
    def protocol_version(self) -> str:
        return cast(str, self._details["protocolVersion"])

    @property
    def principal(self) -> JsonObject | None:
        """Who authenticated this request, where auth is set. It has an `id`."""
        return self._details.get("principal")

    @property
    def client(self) -> JsonObject:
        """The `name`, `version` and `capabilities` that the client states. None is verified."""
        info = self._details.get("clientInfo") or {}
        return {**info, "capabilities": self._details["clientCapabilities"]}

    @property
    def session_id(self) -> str | None:
        """The id of the stream or legacy session; a modern request over HTTP has none."""
        return self._details.get("sessionId")

    @property
    def input_responses(self) -> JsonObject | None:
        """The checked answers to the `input_required` that the handler returned last."""
        return self._run.request.inputs().get("inputResponses")

    @property
    def state(self) -> Any:
        """The `state` of that `input_required`. The client could neither read nor change it."""
        return self._run.request.inputs().get("state")

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Reports progress, if the client asked for it. `done` must grow from call to call."""
        with self._run.bridge as engine:
            engine.progress(self._run.id, done, total, message)

    def log(self, level: LogLevel, data: object) -> None:
        """Sends a log message, if the client wants this level."""
        with self._run.bridge as engine:
            engine.log(self._run.id, level, dumps(data))

    def close_stream(self) -> None:
        """Frees the HTTP connection during long work; the client comes back for the result.

        Only 2025-11-25 sessions can, and for others nothing happens.
        """
        with self._run.bridge as engine:
            engine.close_stream(self._run.id)

    @overload
    async def elicit(self, message: str, form: type[_Form]) -> Accepted[_Form] | Declined: ...
    @overload
    async def elicit(
        self, message: str, form: Mapping[str, Any] | None = None
    ) -> Accepted[JsonObject] | Declined: ...
    @overload
    async def elicit(self, message: str, *, url: str) -> Accepted[None] | Declined: ...
    async def elicit(
        self, message: str, form: object = None, *, url: str | None = None
    ) -> Accepted[Any] | Declined:
        """Asks the user. Like `sample` and `roots`, it raises `McpError` if the client cannot.

        Args:
            form: A dataclass, `TypedDict`, pydantic model or JSON Schema, whose fields are
                strings, numbers, booleans and choices.
            url: A page to send the user to instead, for anything that the client must not see.
        """
        params: JsonObject = {"message": message}
        if url is not None:
            params |= {"mode": "url", "url": url}
        elif form is not None:
            params["requestedSchema"] = form
        question, load = encode({"method": "elicitation/create", "params": params})
        answer = await self._run.ask(dumps(question))
        if answer["action"] != "accept":
            return Declined(answer["action"])
        try:
            return Accepted(load(answer["content"]) if load else answer.get("content"))
        except (Invalid, ValueError) as error:
            raise McpError._from_json(unfit_answer(str(error))) from error

    async def sample(self, messages: str | list[JsonObject], **params: Any) -> JsonObject:
        """Asks the client's model. `params` are the protocol's, such as `max_tokens`."""
        request = {"method": "sampling/createMessage", "params": {"messages": messages, **params}}
        return cast(JsonObject, await self._run.ask(dumps(encode(request)[0])))

    async def roots(self) -> list[JsonObject]:
        """Asks for the folders that the client works in."""
        answer = await self._run.ask(dumps({"method": "roots/list"}))
        return cast(list[JsonObject], answer["roots"])
