/** `@chainlesschain/mcp-sdk/electron`: the studio's commands, for an Electron main process. */

import path from 'node:path';
import type { StudioAnswer, StudioRequest } from './studio/api.js';
import type { HostOptions } from './studio/host.js';
import { createHost, PAGES } from './studio/host.js';

export type * from './studio/api.js';

export const STUDIO_CHANNEL = 'mcp-sdk:studio';
/** For `BrowserWindow.loadFile`. */
export const STUDIO_PAGE: string = path.join(PAGES, 'index.html');
/** For `webPreferences.preload`. */
export const STUDIO_PRELOAD: string = path.join(PAGES, 'preload.cjs');

/** What is used of Electron's `ipcMain`. */
export interface IpcMain<Event> {
  handle(
    channel: string,
    listener: (event: Event, request: StudioRequest) => Promise<StudioAnswer>,
  ): void;
  removeHandler(channel: string): void;
}

export interface StudioOptions<Event> extends HostOptions {
  /** Whether a message is from the studio's window. Commands install and run programs. */
  isTrusted(event: Event): boolean;
}

/** `close` removes the handler, and stops the servers that the studio started. */
export function registerStudio<Event>(
  ipcMain: IpcMain<Event>,
  options: StudioOptions<Event>,
): { close(): Promise<void> } {
  if (typeof options?.isTrusted !== 'function') throw new TypeError('isTrusted must be a function');
  if (!path.isAbsolute(options.node ?? '')) {
    throw new TypeError('node must be the absolute path of a Node.js program');
  }
  const host = createHost(options);
  ipcMain.handle(STUDIO_CHANNEL, async (event, request) =>
    options.isTrusted(event) === true
      ? host.answer(request)
      : { error: { kind: 'refused', message: 'This window may not use the studio' } },
  );
  return {
    close() {
      ipcMain.removeHandler(STUDIO_CHANNEL);
      return host.close();
    },
  };
}
