/** The JavaScript side of one call: what its handler and middleware are waiting for. */

import { AsyncResource } from 'node:async_hooks';
import type { Bridge } from './bridge.js';
import { Context } from './context.js';
import { McpError } from './errors.js';
import type { Engine, Inputs } from './native.js';
import type { ErrorObject } from './protocol.js';

interface Waiter {
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

/** Waiters are numbered from 1, as questions; this one is middleware's `next()`. */
export const PROCEEDING = 0;

export class Run {
  readonly context: Context = new Context(this);
  /** How many of the middleware and the handler are running. */
  active = 0;
  /** Once the handler has them. */
  arguments: unknown;
  inputs: Inputs | null | undefined;
  /** Carries `AsyncLocalStorage` from the middleware to the handler. */
  scope: AsyncResource | undefined;
  cancellation: Error | undefined;
  readonly #bridge: Bridge;
  readonly #raw: string;
  readonly #start: number;
  readonly #end: number;
  #controller: AbortController | undefined;
  #waiters: Map<number, Waiter> | undefined;
  #lastQuestion = 0;

  constructor(
    bridge: Bridge,
    readonly id: number,
    raw: string,
    start: number,
    end: number,
  ) {
    this.#bridge = bridge;
    this.#raw = raw;
    this.#start = start;
    this.#end = end;
  }

  get engine(): Engine {
    return this.#bridge.engine;
  }

  get rawContext(): string {
    return this.#raw.slice(this.#start, this.#end);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.cancellation) this.#controller.abort(this.cancellation);
    return this.#controller.signal;
  }

  ask(question: string): Promise<unknown> {
    const id = ++this.#lastQuestion;
    return this.#wait(id, () => this.engine.ask(this.id, id, question));
  }

  proceed(): Promise<unknown> {
    if (this.#waiters?.has(PROCEEDING)) {
      return Promise.reject(new Error('next() was called again before it had a result'));
    }
    this.scope = new AsyncResource('McpRequest');
    return this.#wait(PROCEEDING, () => this.engine.proceed(this.id));
  }

  #wait(id: number, begin: () => void): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.cancellation) throw this.cancellation;
      if (this.active === 0) throw new Error('The call has already ended');
      begin();
      this.#waiters ??= new Map();
      this.#waiters.set(id, { resolve, reject });
    });
  }

  settle(id: number, error: ErrorObject | null, value: unknown): void {
    const waiter = this.#waiters?.get(id);
    this.#waiters?.delete(id);
    if (error) waiter?.reject(new McpError(error.code, error.message, error.data));
    else waiter?.resolve(value);
  }

  cancel(reason: string): void {
    this.cancellation = new DOMException(reason, 'AbortError');
    for (const waiter of this.#waiters?.values() ?? []) waiter.reject(this.cancellation);
    this.#waiters = undefined;
    this.#controller?.abort(this.cancellation);
  }
}
