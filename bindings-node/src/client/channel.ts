/** What carries a client's bytes, chosen by its target. */

import type { Bridge } from '../bridge.js';
import type { Engine, RequestHead } from './native.js';
import { attach, isTransport } from './transport.js';
import type { ClientOptions, Command } from './types.js';

/** A line stream has `write`; HTTP has `request` and `abort`. */
export interface Channel {
  write?(line: string): void;
  restart?(): void;
  request?(exchange: number, head: RequestHead, body: string): void;
  abort?(exchange: number): void;
  close(): Promise<void> | void;
}

/** Where a channel puts what it reads. Input must go through `engine` each time. */
export interface Inlet {
  readonly engine: Engine;
  report(error: unknown): void;
}

/** What the engine must know of a target, and how to open it once the options have passed. */
export function plan(
  target: unknown,
  { agent }: ClientOptions,
): [options: { url?: string; restartable?: true }, open: (inlet: Inlet) => Channel] {
  if (typeof target === 'string' || target instanceof URL) {
    const url = URL.canParse(String(target)) ? new URL(target).href : String(target);
    const { openHttp } = require('./http.js') as typeof import('./http.js');
    return [{ url }, (inlet) => openHttp(inlet, url, agent)];
  }
  const { bridge, command } = Object(target) as Partial<Command> & { bridge?: Bridge };
  if (bridge) return [{}, (inlet) => openMemory(inlet, bridge)];
  if (isTransport(target)) {
    const open = (inlet: Inlet): Channel =>
      attach(target, {
        line: (bytes) => inlet.engine.receive(bytes),
        end: (cause) => inlet.engine.receiveEnd(cause),
        error: (error) => inlet.report(error),
      });
    return [{}, open];
  }
  if (typeof command === 'string') {
    const { openChild } = require('./child.js') as typeof import('./child.js');
    return [{ restartable: true }, (inlet) => openChild(inlet, target as Command)];
  }
  throw new TypeError('The target must be a server, a URL, { command, args } or a transport');
}

function openMemory(inlet: Inlet, bridge: Bridge): Channel {
  const io = bridge.engine.openStream();
  const end = (): void => inlet.engine.receiveEnd('The server has stopped');
  bridge.connect(io, {
    write: (bytes) => inlet.engine.receive(Buffer.from(bytes, 'latin1')),
    end,
    abort: end,
  });
  return {
    write: (line) => bridge.engine.receive(io, Buffer.from(line)),
    close() {
      bridge.disconnect(io);
      // After the turn in which the server cancels its calls and runs `onDisconnect`.
      return new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
    },
  };
}
