/** Calls the user's hooks. A hook that fails is reported, and the server carries on. */

import { inspect } from 'node:util';
import { asError } from './errors.js';
import { addon } from './native.js';
import type { Connection, ConnectionHook, ErrorHook, ServerOptions } from './options.js';

/** How long an exit or `stop()` waits for hooks that are still running. */
const SETTLE_TIMEOUT_MS = 5000;

export class Hooks {
  readonly #onConnect: ConnectionHook[];
  readonly #onDisconnect: ConnectionHook[];
  readonly #onError: ErrorHook[];
  readonly #logToStderr: boolean;
  readonly #running = new Set<Promise<void>>();

  constructor(
    hooks: Pick<ServerOptions, 'onConnect' | 'onDisconnect' | 'onError'>,
    logToStderr: boolean,
  ) {
    this.#onConnect = functions('onConnect', hooks.onConnect);
    this.#onDisconnect = functions('onDisconnect', hooks.onDisconnect);
    this.#onError = functions('onError', hooks.onError);
    this.#logToStderr = logToStderr;
  }

  connectionChanged(connection: Connection, isOpen: boolean): void {
    for (const hook of isOpen ? this.#onConnect : this.#onDisconnect) {
      const summary = `${isOpen ? 'onConnect' : 'onDisconnect'} failed`;
      this.#start(
        () => hook(connection),
        (error) => this.report(summary, error),
      );
    }
  }

  report(summary: string, error?: Error, reference?: string): void {
    if (this.#onError.length === 0) this.#print(summary, error, reference);
    for (const hook of this.#onError) {
      const onFailure = (failure: Error): void => {
        this.#print(summary, error, reference);
        this.#print('onError failed', failure);
      };
      this.#start(() => hook(error ?? new Error(summary), { summary, reference }), onFailure);
    }
  }

  async settled(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise((resolve) => {
      timer = setTimeout(resolve, SETTLE_TIMEOUT_MS);
    });
    await Promise.race([Promise.all(this.#running), timeout]);
    clearTimeout(timer);
  }

  #start(hook: () => unknown, onFailure: (error: Error) => void): void {
    const running: Promise<void> = new Promise((resolve) => resolve(hook()))
      .catch((error) => onFailure(asError(error)))
      .then(() => void this.#running.delete(running));
    this.#running.add(running);
  }

  #print(summary: string, error?: Error, reference?: string): void {
    if (!this.#logToStderr) return;
    const detail = error && inspect(error);
    printLog(addon.faultRecord(summary, reference, detail, process.stderr.isTTY === true));
  }
}

/** Writes a line of the server's log. Its reader may have gone, and that must not end the process. */
export function printLog(line: string): void {
  if (process.stderr.listenerCount('error', ignore) === 0) process.stderr.on('error', ignore);
  console.error('%s', line);
}

function ignore(): void {}

function functions<Hook>(name: string, given: Hook | Hook[] | undefined): Hook[] {
  const hooks = [given ?? []].flat() as Hook[];
  if (hooks.some((hook) => typeof hook !== 'function'))
    throw new TypeError(`${name} takes a function`);
  return hooks;
}
