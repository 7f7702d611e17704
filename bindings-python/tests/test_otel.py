import asyncio

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from chainlesschain_mcp import MCPServer, ToolError
from chainlesschain_mcp.otel import tracing


def test_a_span_continues_the_traceparent_and_is_the_parent_of_the_handlers():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    server = MCPServer(middleware=[tracing])

    @server.tool
    def query() -> None:
        trace.get_tracer("app").start_span("select").end()

    @server.tool
    def fail() -> None:
        raise ToolError("no")

    async def send(method, **params):
        await server.handle_message({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    async def main():
        meta = {"traceparent": f"00-{1:032x}-{2:016x}-01", "progressToken": 1}
        await send("tools/call", name="query", _meta=meta)
        await send("tools/call", name="fail")
        await send("none")

    asyncio.run(main())
    inner, outer, *failed = exporter.get_finished_spans()
    assert (outer.name, outer.kind) == ("tools/call query", trace.SpanKind.SERVER)
    assert (outer.context.trace_id, outer.parent.span_id) == (1, 2)
    assert inner.parent.span_id == outer.context.span_id
    assert [span.attributes["error.type"] for span in failed] == ["tool_error", "-32601"]
