/** OpenTelemetry spans, named and attributed as its semantic conventions for MCP have it. */

import { McpError } from './errors.js';
import type { Middleware } from './options.js';

interface Span {
  setAttribute(name: string, value: string): unknown;
  setStatus(status: { code: number }): unknown;
  end(): void;
}

/** The part of `@opentelemetry/api` that is used. */
export interface OpenTelemetryApi<Scope> {
  context: { active(): Scope };
  propagation: { extract(scope: Scope, carrier: object): Scope };
  trace: {
    getTracer(name: string): {
      startActiveSpan<Run extends (span: Span) => unknown>(
        name: string,
        options: object,
        parent: Scope,
        run: Run,
      ): unknown;
    };
  };
  SpanKind: { SERVER: number };
  SpanStatusCode: { ERROR: number };
}

const TARGET_ATTRIBUTES = new Map([
  ['tools/call', 'gen_ai.tool.name'],
  ['prompts/get', 'gen_ai.prompt.name'],
]);

/**
 * Middleware that makes a span of each request, continuing the `traceparent` in its `_meta`.
 * Pass it your own `@opentelemetry/api`. Arguments and results are never recorded.
 */
export function tracing<Scope>(api: OpenTelemetryApi<Scope>): Middleware {
  const tracer = api.trace.getTracer('@chainlesschain/mcp-sdk');
  return ({ method, params, meta, protocolVersion }, next) => {
    const attributes: Record<string, string> = {
      'mcp.method.name': method,
      'mcp.protocol.version': protocolVersion,
    };
    const targetAttribute = typeof params.name === 'string' && TARGET_ATTRIBUTES.get(method);
    if (targetAttribute) attributes[targetAttribute] = params.name;
    const name = targetAttribute ? `${method} ${params.name}` : method;
    const parent = api.propagation.extract(api.context.active(), meta);

    return tracer.startActiveSpan(
      name,
      { kind: api.SpanKind.SERVER, attributes },
      parent,
      async (span) => {
        const fail = (type: string): void => {
          span.setAttribute('error.type', type);
          span.setStatus({ code: api.SpanStatusCode.ERROR });
        };
        try {
          if ((await next()).isError) fail('tool_error');
        } catch (error) {
          fail(
            error instanceof McpError
              ? String(error.code)
              : String((error as Error | undefined)?.name),
          );
          throw error;
        } finally {
          span.end();
        }
      },
    );
  };
}
