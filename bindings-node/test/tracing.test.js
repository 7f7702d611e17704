const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createServer, ToolError, tracing } = require('@chainlesschain/mcp-sdk');
const api = require('@opentelemetry/api');
const {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} = require('@opentelemetry/sdk-trace-node');
const { callTool, request } = require('./support.js');

test("a request's span continues its traceparent, and is the parent of the handler's", async () => {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  const server = createServer()
    .use(tracing(api))
    .addTool({ name: 'query', handler: () => api.trace.getTracer('app').startSpan('select').end() })
    .addTool({ name: 'fail', handler: () => Promise.reject(new ToolError('no')) });

  const [traceId, parentId] = ['1'.repeat(32), '2'.repeat(16)];
  const _meta = { traceparent: `00-${traceId}-${parentId}-01` };
  await server.handleMessage(request(1, 'tools/call', { name: 'query', _meta }));
  await server.handleMessage(callTool(2, 'fail'));
  await server.handleMessage(request(3, 'none'));

  const [inner, outer, failed, unknown] = exporter.getFinishedSpans();
  assert.deepEqual(
    [outer.name, outer.kind, outer.attributes['gen_ai.tool.name']],
    ['tools/call query', api.SpanKind.SERVER, 'query'],
  );
  assert.deepEqual(
    [outer.spanContext().traceId, outer.parentSpanContext.spanId],
    [traceId, parentId],
  );
  assert.equal(inner.parentSpanContext.spanId, outer.spanContext().spanId);
  assert.deepEqual(
    [failed, unknown].map(({ attributes, status }) => [attributes['error.type'], status.code]),
    [
      ['tool_error', api.SpanStatusCode.ERROR],
      ['-32601', api.SpanStatusCode.ERROR],
    ],
  );
});
