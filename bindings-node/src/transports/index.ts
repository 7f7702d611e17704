/** Starts a server's own transport. */

import type { Bridge } from '../bridge.js';
import type { Settings } from '../native.js';

export interface Serving {
  port?: number;
  /** Resolves when the transport has closed. */
  finished: Promise<void>;
  /** Called once the engine has drained. */
  close?(): void;
}

/** The native drivers need libuv to poll a descriptor, which only Node on Unix can. */
function canDriveNatively(): boolean {
  const { bun, deno } = process.versions;
  return process.platform !== 'win32' && !bun && !deno && !process.env.MCP_SDK_PORTABLE;
}

/** The workers of `node:cluster` share a port only through Node's own listeners. */
function sharesItsPort(): boolean {
  return process.send !== undefined && require('node:cluster').isWorker;
}

export async function serve(bridge: Bridge, settings: Settings): Promise<Serving> {
  if (!canDriveNatively() || (settings.isHttp && sharesItsPort())) {
    return settings.isHttp
      ? (await import('./node-http.js')).listen(bridge, settings)
      : (await import('./node-stdio.js')).open(bridge);
  }
  if (settings.isHttp) return { port: bridge.engine.attachHttp(), finished: bridge.drive() };
  bridge.engine.attachStdio();
  return { finished: bridge.drive() };
}
