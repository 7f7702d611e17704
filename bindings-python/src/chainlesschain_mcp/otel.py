"""OpenTelemetry spans, named and attributed as its semantic conventions for MCP have it.

This module needs the `opentelemetry-api` package.
"""

from opentelemetry import context, propagate, trace

from ._context import Context
from ._errors import McpError
from ._types import CallNext

_tracer = trace.get_tracer("chainlesschain-mcp")
_TARGET_ATTRIBUTES = {"tools/call": "gen_ai.tool.name", "prompts/get": "gen_ai.prompt.name"}


async def tracing(ctx: Context, call_next: CallNext) -> None:
    """Middleware that makes a span of each request, continuing the `traceparent` in its `_meta`.

    Arguments and results are never recorded.
    """
    name, target = ctx.method, ctx.params.get("name")
    attributes = {"mcp.method.name": name, "mcp.protocol.version": ctx.protocol_version}
    if isinstance(target, str) and (attribute := _TARGET_ATTRIBUTES.get(name)):
        name, attributes[attribute] = f"{name} {target}", target
    carrier = {key: value for key, value in ctx.meta.items() if isinstance(value, str)}
    parent = propagate.extract(carrier, context.get_current())

    with _tracer.start_as_current_span(
        name,
        parent,
        trace.SpanKind.SERVER,
        attributes,
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        failure = None
        try:
            failure = "tool_error" if (await call_next()).get("isError") else None
        except BaseException as error:
            failure = str(error.code) if isinstance(error, McpError) else type(error).__name__
            raise
        finally:
            if failure:
                span.set_attribute("error.type", failure)
                span.set_status(trace.StatusCode.ERROR)
