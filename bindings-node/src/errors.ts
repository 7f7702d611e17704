import { inspect } from 'node:util';

/** A failure whose message is meant for the model. It reaches the client as an `isError` result. */
export class ToolError extends Error {
  override name = 'ToolError';
}

/** A JSON-RPC error. Thrown from a handler or middleware, it reaches the client as it is. */
export class McpError extends Error {
  override name = 'McpError';

  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

/** @internal */
export function asError(thrown: unknown): Error {
  if (thrown instanceof Error) return thrown;
  return new Error(typeof thrown === 'string' ? thrown : inspect(thrown), { cause: thrown });
}

/** @internal A rejection that the handler has not begun to await must not end the process. */
export function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}
