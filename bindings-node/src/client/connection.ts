/** Runs one client engine: gives its output to a channel, and its events to promises and handlers. */

import { asError, McpError } from '../errors.js';
import type { JsonObject } from '../protocol.js';
import type { Channel, Inlet } from './channel.js';
import { plan } from './channel.js';
import { ClientError } from './error.js';
import type { ClientEvent, Engine } from './native.js';
import { ClientEngine } from './native.js';
import { engineOptions } from './options.js';
import { Preset } from './preset.js';
import type {
  ClientOptions,
  Handlers,
  RequestOptions,
  ServerDescription,
  Target,
} from './types.js';

const MAX_TIMER_DELAY = 2 ** 31 - 1;

/** An object with the official SDK's two callbacks. */
interface Observer {
  onclose?: () => void;
  onerror?: (error: Error) => void;
}

interface Deferred<Value> {
  promise: Promise<Value>;
  resolve(value: Value): void;
  reject(reason: unknown): void;
}

export class Connection implements Inlet {
  server: ServerDescription | undefined;
  isOpen = true;
  readonly opened: Promise<void>;
  readonly #engine: Engine;
  readonly #channel: Channel;
  readonly #options: ClientOptions;
  readonly #observers: Observer[];
  readonly #requests = new Map<number, Deferred<JsonObject> & RequestOptions>();
  readonly #questions = new Map<number, AbortController>();
  readonly #connected = deferred<void>();
  readonly #closed = deferred<void>();
  #isTurnDue = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(target: Target, options: ClientOptions, client: Observer) {
    const preset = target instanceof Preset ? target : undefined;
    this.#options = { ...options, ...preset?.options };
    this.#observers = preset ? [client, preset] : [client];
    options.signal?.throwIfAborted();
    const [implied, open] = plan(preset?.target ?? target, this.#options);
    this.#engine = new ClientEngine(
      JSON.stringify({ ...engineOptions(this.#options), ...implied }),
    );
    this.#channel = open(this);
    if (preset) preset.connection = this;
    this.#scheduleTurn();
    this.opened = abortable(this.#connected, options.signal, () => this.close());
  }

  /** The engine, for giving it input. What follows from that is handled in a microtask. */
  get engine(): Engine {
    this.#scheduleTurn();
    return this.#engine;
  }

  request(
    method: string,
    params: object,
    options: RequestOptions,
    allPages: boolean,
  ): Promise<JsonObject> {
    const { signal, timeoutMs = options.timeout, onProgress = options.onprogress } = options;
    signal?.throwIfAborted();
    const json = JSON.stringify(params);
    const id = this.engine.request(method, json, timeoutMs, Boolean(onProgress), allPages);
    const request = { ...deferred<JsonObject>(), onProgress, onTask: options.onTask };
    this.#requests.set(id, request);
    return abortable(request, signal, () => this.engine.cancel(id));
  }

  notify(method: string, params: object): void {
    this.engine.notify(method, JSON.stringify(params));
  }

  close(): Promise<void> {
    this.engine.close();
    return this.#closed.promise;
  }

  report(thrown: unknown): void {
    const error = asError(thrown);
    const hooks = [this.#options.onError, ...this.#observers.map(({ onerror }) => onerror)];
    if (!hooks.some(Boolean)) console.error('MCP client:', thrown);
    // On its own, so that a hook which throws leaves the connection in order.
    for (const hook of hooks) if (hook) queueMicrotask(() => hook(error));
  }

  #scheduleTurn(): void {
    if (this.#isTurnDue) return;
    this.#isTurnDue = true;
    queueMicrotask(() => this.#turn());
  }

  /** `cause` is what a question's handler threw, for the request that this fails. */
  #turn(cause?: { cause: unknown }): void {
    this.#isTurnDue = false;
    for (const event of JSON.parse(this.#engine.poll()) as ClientEvent[])
      this.#handle(event, cause);
    clearTimeout(this.#timer);
    const delay = this.#engine.delay();
    if (delay !== null)
      this.#timer = setTimeout(() => this.#turn(), Math.min(delay, MAX_TIMER_DELAY));
  }

  #handle(event: ClientEvent, cause?: { cause: unknown }): void {
    switch (event[0]) {
      case 'write':
        this.#channel.write?.(event[1]);
        break;
      case 'restart':
        this.#channel.restart?.();
        break;
      case 'http':
        this.#channel.request?.(event[1], event[2], event[3]);
        break;
      case 'abort':
        this.#channel.abort?.(event[1]);
        break;
      case 'connected':
        this.server = event[1];
        this.#connected.resolve();
        break;
      case 'result':
        this.#requests.get(event[1])?.resolve(event[2]);
        this.#requests.delete(event[1]);
        break;
      case 'failure':
        this.#requests
          .get(event[1])
          ?.reject(new ClientError(event[2], event[2].kind === 'cancelled' ? cause : undefined));
        this.#requests.delete(event[1]);
        break;
      case 'progress':
        this.#guard(() => this.#requests.get(event[1])?.onProgress?.(event[2]));
        break;
      case 'task':
        this.#guard(() => this.#requests.get(event[1])?.onTask?.(event[2]));
        break;
      case 'tell':
        this.#guard(() => this.#call(event[1], ...event[2]));
        break;
      case 'question':
        this.#answer(event[1], event[2], event[3]);
        break;
      case 'withdrawn':
        this.#questions.get(event[1])?.abort();
        break;
      case 'diagnostic':
        this.report(event[1]);
        break;
      case 'closed':
        this.#finish(event[1] ? new ClientError(event[1]) : undefined);
        break;
    }
  }

  #call(callback: keyof Handlers, ...args: unknown[]): unknown {
    return (this.#options[callback] as (...args: unknown[]) => unknown)(...args);
  }

  async #guard(handler: () => unknown): Promise<void> {
    try {
      await handler();
    } catch (error) {
      this.report(error);
    }
  }

  async #answer(id: number, callback: keyof Handlers, params: JsonObject): Promise<void> {
    const controller = new AbortController();
    this.#questions.set(id, controller);
    try {
      const result = await this.#call(callback, params, { signal: controller.signal });
      this.engine.answer(id, false, JSON.stringify(result) ?? 'null');
    } catch (cause) {
      if (controller.signal.aborted) return;
      // As on a server, only an `McpError` is meant for the other side.
      const isPublic = cause instanceof McpError;
      const { code, message, data }: Partial<McpError> = isPublic
        ? cause
        : { message: "The client's handler failed" };
      if (!isPublic) this.report(cause);
      this.#engine.answer(id, true, JSON.stringify({ code, message, data }));
      this.#turn({ cause });
    } finally {
      this.#questions.delete(id);
    }
  }

  async #finish(cause: ClientError | undefined): Promise<void> {
    this.isOpen = false;
    await this.#guard(() => this.#channel.close());
    if (this.server) {
      this.#guard(() => this.#options.onClose?.(cause));
      for (const observer of this.#observers) this.#guard(() => observer.onclose?.());
    }
    this.#connected.reject(cause);
    this.#closed.resolve();
  }
}

function deferred<Value>(): Deferred<Value> {
  const parts = {} as Deferred<Value>;
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
}

/** Rejects with the signal's reason if that aborts first. */
function abortable<Value>(
  { promise, reject }: Deferred<Value>,
  signal: AbortSignal | undefined,
  giveUp: () => unknown,
): Promise<Value> {
  if (!signal) return promise;
  const onAbort = (): void => {
    reject(signal.reason);
    giveUp();
  };
  signal.addEventListener('abort', onAbort, { once: true });
  return promise.finally(() => signal.removeEventListener('abort', onAbort));
}
