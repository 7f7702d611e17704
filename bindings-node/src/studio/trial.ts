/** Test Connection: runs a config with `mcp-sdk serve`, and connects as a client would. */

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { Client } from '../client/index.js';
import { definitionsOf } from '../config/definitions.js';
import type { AuthConfig, ServerConfig } from '../config/format.js';
import type { Launch } from './sessions.js';
import { connectChild } from './sessions.js';

const START_MS = 30_000;
const TETHERED_CLI = path.join(__dirname, 'tethered.js');

function credentials({ type, username }: AuthConfig, secret: string): Record<string, string> {
  if (type === 'api-key') return { 'X-API-Key': secret };
  const pair = Buffer.from(`${username}:${secret}`).toString('base64');
  return { Authorization: type === 'basic' ? `Basic ${pair}` : `Bearer ${secret}` };
}

/** Modules are found from `folder`. HTTP is tried on a free loopback port, with a made-up secret. */
export async function connectTrial(
  given: ServerConfig,
  [node, cli]: [string, string],
  folder: string,
  launch: Launch,
): Promise<Client> {
  const config = structuredClone(given);
  for (const { handler } of definitionsOf(config)) {
    if ('module' in handler) handler.module = path.resolve(folder, handler.module);
  }
  const isHttp = config.transport?.type === 'http';
  if (isHttp) config.transport = { type: 'http', port: 0 };
  const scratch = await mkdtemp(path.join(tmpdir(), 'mcp-studio-'));
  launch.defer(() => rm(scratch, { recursive: true, force: true }));
  const file = path.join(scratch, 'server.json');
  await writeFile(file, JSON.stringify(config));
  if (!isHttp) return connectChild([node, cli, 'serve', file], launch);

  const { auth } = config;
  const secret = randomUUID();
  const child = spawn(node, [TETHERED_CLI, 'serve', file], {
    env: { ...process.env, ...(auth && { [auth.secretEnv]: secret }) },
  });
  const closed = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  launch.defer(() => {
    child.kill('SIGKILL');
    return closed;
  });
  for (const output of [child.stdout, child.stderr]) {
    output.setEncoding('utf8').on('data', launch.log);
  }
  const url = await new Promise<string>((resolve, reject) => {
    const fail = (): void => reject(new Error('The server did not start'));
    createInterface(child.stderr).on('line', (line) => {
      const [, found] = /Serving at (http:\/\/127\.0\.0\.1:\d+\/mcp)$/.exec(line) ?? [];
      if (found) resolve(found);
    });
    child.once('close', fail);
    launch.signal.addEventListener('abort', fail);
    setTimeout(fail, START_MS).unref();
  });
  const headers = auth && credentials(auth, secret);
  const client = await Client.connect(url, { headers, signal: launch.signal });
  closed.then(() => client.close());
  return client;
}
