import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { after } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { chromium } from 'playwright-core';
import { locate, needs } from '../../tests/support/needs.js';

export { BIN, newUser, PROBE, ROOT, withProbe } from '../../catalog/tests/support.js';

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

/** Runs a command of `mcp-sdk` until the test ends, and gives the address that it prints. */
export async function startServing(t, user, args, stream = 'stdout') {
  const child = user.start(args);
  const exited = once(child, 'exit');
  const stop = (signal) => {
    child.kill(signal);
    return exited;
  };
  t.after(() => stop());
  for await (const line of createInterface(child[stream])) {
    const [url] = /http:\S+/.exec(line) ?? [];
    if (url) return { url, stop };
  }
  assert.fail(`mcp-sdk ${args[0]} printed no address`);
}

export const startStudio = (t, user) => startServing(t, user, ['studio', '--no-open']);

export const IN_BROWSER = needs('chromium');

let launched;
after(async () => (await launched)?.close());

/** The test fails on any uncaught error in the page, and on any request to another origin. */
export async function openPage(t, url, options) {
  launched ??= chromium.launch({ executablePath: locate('chromium'), args: FLAGS });
  const page = await (await launched).newPage({
    viewport: { width: 1360, height: 860 },
    locale: 'en-US',
    ...options,
  });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error));
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  page.setDefaultTimeout(60_000);
  await page.goto(url);
  return page;
}

export const click = (scope, name, role = 'button') =>
  scope.getByRole(role, { name, exact: true }).click();
export const fill = (scope, name, text) =>
  scope.getByRole('textbox', { name, exact: true }).last().fill(text);
export const see = (scope, text) => scope.getByText(text).first().waitFor();

export async function officialClient(t, command, args) {
  const client = new Client({ name: 'official', version: '1.0.0' });
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ command, args }));
  return client;
}
