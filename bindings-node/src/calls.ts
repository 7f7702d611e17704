/** Runs handlers and middleware, and turns what they return or throw into outcomes. */

import type { Bridge } from './bridge.js';
import type { Context } from './context.js';
import type { Handler } from './definitions.js';
import { asError, handled, McpError, ToolError } from './errors.js';
import { isUnserializable, toJson } from './json.js';
import type { CallEvent } from './native.js';
import { OutcomeType } from './native.js';
import type { Middleware } from './options.js';
import type { ErrorObject, JsonObject } from './protocol.js';
import { InputRequired } from './questions.js';
import { Run } from './run.js';
import type { Untyped } from './schema.js';
import { describeIssues } from './schema.js';

/** Arguments that passed the JSON Schema, but not the schema library's own check. */
class InvalidArguments {
  constructor(readonly issues: string) {}
}

export class Calls {
  readonly handlers = new Map<number, Handler>();
  readonly #bridge: Bridge;
  #middleware: readonly Middleware[] = [];
  #running = new Map<number, Run>();
  /** Exceptions, until the engine has given each its reference. */
  readonly #thrown = new Map<number, Error>();

  constructor(bridge: Bridge) {
    this.#bridge = bridge;
  }

  use(middleware: Middleware): void {
    if (typeof middleware !== 'function') throw new TypeError('middleware takes a function');
    this.#middleware = [...this.#middleware, middleware];
    this.#bridge.engine.enableMiddleware();
  }

  call(event: CallEvent, raw: string): void {
    const run = this.#enter(event[1], raw, event[2], event[3]);
    run.arguments = event[5];
    run.inputs = event[7];
    const handler = this.handlers.get(event[4]);
    const invoke = (): unknown => invokeHandler(handler, event[5], run.context, Boolean(event[6]));
    this.#execute(run, false, run.scope ? () => run.scope?.runInAsyncScope(invoke) : invoke);
  }

  intercept(id: number, raw: string, start: number, end: number): void {
    const run = this.#enter(id, raw, start, end);
    const from = async (index: number): Promise<unknown> => {
      const middleware = this.#middleware[index];
      if (!middleware) return run.proceed();
      let inner: Promise<unknown> | undefined;
      const next = (): Promise<JsonObject> => {
        inner = handled(from(index + 1));
        return inner as Promise<JsonObject>;
      };
      return (await middleware(run.context, next)) ?? inner;
    };
    this.#execute(run, true, () => from(0));
  }

  settle(id: number, waiter: number, error: ErrorObject | null, value: unknown): void {
    this.#running.get(id)?.settle(waiter, error, value);
  }

  cancel(id: number, reason: string): void {
    this.#running.get(id)?.cancel(reason);
    this.#leave(id);
    this.#thrown.delete(id);
  }

  takeThrown(id: number): Error | undefined {
    const error = this.#thrown.get(id);
    this.#thrown.delete(id);
    return error;
  }

  /** Middleware and the handler inside it share one run. */
  #enter(id: number, raw: string, start: number, end: number): Run {
    let run = this.#running.get(id);
    if (!run) {
      run = new Run(this.#bridge, id, raw, start, end);
      this.#running.set(id, run);
    }
    run.active++;
    return run;
  }

  #leave(id: number): void {
    this.#running.delete(id);
    // V8 chains a map's outgrown tables, so an old map keeps ended runs until a full collection.
    if (this.#running.size === 0) this.#running = new Map();
  }

  async #execute(run: Run, isMiddleware: boolean, work: () => unknown): Promise<void> {
    let value: unknown;
    let hasFailed = false;
    try {
      value = await work();
    } catch (error) {
      [value, hasFailed] = [error, true];
    }
    if (run.cancellation) return;
    if (--run.active === 0) this.#leave(run.id);
    try {
      if (hasFailed) this.#submitFailure(run.id, isMiddleware, value);
      else this.#submitValue(run.id, isMiddleware, value);
    } catch (error) {
      // Whatever else was thrown came from the value's own `toJSON` or getters.
      if (isUnserializable(error))
        this.#bridge.submit(run.id, isMiddleware, OutcomeType.Unserializable, error.message);
      else this.#submitException(run.id, isMiddleware, error);
    }
  }

  #submitValue(id: number, isMiddleware: boolean, value: unknown): void {
    const bridge = this.#bridge;
    if (typeof value === 'string') {
      bridge.submit(id, isMiddleware, OutcomeType.Text, value);
    } else if (value === undefined) {
      bridge.submit(id, isMiddleware, OutcomeType.Empty, '');
    } else if (value instanceof InputRequired) {
      bridge.submit(id, isMiddleware, OutcomeType.InputRequired, value.json);
    } else if (value instanceof Uint8Array || value instanceof ArrayBuffer) {
      const bytes = value instanceof Uint8Array ? value : new Uint8Array(value);
      bridge.engine.submitBytes(id, isMiddleware, bytes);
    } else {
      bridge.submit(id, isMiddleware, OutcomeType.Json, toJson(value));
    }
  }

  #submitFailure(id: number, isMiddleware: boolean, thrown: unknown): void {
    const bridge = this.#bridge;
    if (thrown instanceof ToolError) {
      bridge.submit(id, isMiddleware, OutcomeType.ToolError, thrown.message);
    } else if (thrown instanceof InvalidArguments) {
      bridge.submit(id, isMiddleware, OutcomeType.InvalidArguments, thrown.issues);
    } else if (thrown instanceof McpError) {
      const { code, message, data } = thrown;
      bridge.submit(id, isMiddleware, OutcomeType.Error, JSON.stringify({ code, message, data }));
    } else {
      this.#submitException(id, isMiddleware, thrown);
    }
  }

  #submitException(id: number, isMiddleware: boolean, thrown: unknown): void {
    const error = asError(thrown);
    this.#thrown.set(id, error);
    const message = typeof error.message === 'string' ? error.message : error.name;
    this.#bridge.submit(id, isMiddleware, OutcomeType.Exception, message);
  }
}

function invokeHandler(
  handler: Handler | undefined,
  args: Untyped,
  ctx: Context,
  isCompletion: boolean,
): unknown {
  if (!handler) throw new ToolError('It was removed just after the request arrived');
  if (isCompletion) return handler.complete?.[args.name]?.(args.value, args.arguments, ctx);
  return handler.validate ? runValidated(handler, args, ctx) : handler.run(args, ctx);
}

async function runValidated(handler: Handler, args: Untyped, ctx: Context): Promise<unknown> {
  const checked = await handler.validate?.(args);
  if (checked?.issues) throw new InvalidArguments(JSON.stringify(describeIssues(checked.issues)));
  return handler.run(checked?.value as Untyped, ctx);
}
