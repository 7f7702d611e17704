/** `mcp-sdk studio`. The HTTP server and its guards are `cli/src/studio.rs`. */

import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { loadAddon } from '../addon.js';
import { createHost, PAGES } from './host.js';

export interface StudioArguments {
  home: string | null;
  port: number;
  open: boolean;
}

const native = loadAddon() as {
  /** Gives the address, with its token. */
  serveStudio(
    pages: string,
    port: number,
    receive: (call: { json: string; answer(json: string): void }) => void,
  ): string;
};

export function studio({ home, port, open }: StudioArguments): void {
  const host = createHost({ node: process.execPath, home: home ?? undefined });
  const url = native.serveStudio(PAGES, port, async (call) => {
    call.answer(JSON.stringify(await host.answer(JSON.parse(call.json))));
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => host.close().finally(() => process.exit()));
  }
  console.log(
    `The studio is at ${url}\nWhoever has this address can run programs as you. Ctrl-C stops it.`,
  );
  if (open) openBrowser(url);
}

/** Goes through a private file, since other users can read a command line. */
function openBrowser(url: string): void {
  const folder = mkdtempSync(path.join(tmpdir(), 'mcp-studio-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const file = path.join(folder, 'open.html');
  writeFileSync(file, `<!doctype html><meta http-equiv="refresh" content="0;url=${url}">`);
  const openers: Record<string, string> = { darwin: 'open', win32: 'explorer.exe' };
  spawn(openers[process.platform] ?? 'xdg-open', [file], { stdio: 'ignore', detached: true })
    .on('error', () => console.log('Open it in your browser.'))
    .unref();
}
