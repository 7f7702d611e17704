/** Turns a config into a server. */

import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { MCPServerBuilder } from '../builder.js';
import type { Context } from '../context.js';
import { asError } from '../errors.js';
import type { ServerOptions } from '../options.js';
import type { JsonObject } from '../protocol.js';
import type { MCPServer } from '../server.js';
import type { Definition } from './definitions.js';
import { definitionsOf, fillTemplate, splitTemplate } from './definitions.js';
import type { ServerConfig } from './format.js';
import { parseConfig, SECRET_OPTION } from './format.js';

type Handler = (args: JsonObject, ctx: Context) => unknown;

const FAILURE = 1;
const BAD_INPUT = 2;

function build(
  config: ServerConfig,
  secret: string | undefined,
  handlerOf: (index: number) => Handler | undefined,
): MCPServer {
  const { name, version, description, instructions, transport, auth } = config;
  const builder = new MCPServerBuilder();
  builder.from({ name, version, description, instructions, transport });
  if (auth) {
    const { secretEnv: _, ...options } = auth;
    builder.from({ auth: { ...options, [SECRET_OPTION[auth.type]]: secret } } as ServerOptions);
  }
  for (const [index, { kind, members }] of definitionsOf(config).entries()) {
    builder.from({ [`${kind}s`]: [{ ...members, handler: handlerOf(index) }] });
  }
  return builder.build();
}

/** Has the engine check a config. It loads no module, reads no secret and opens no port. */
export async function checkConfig(text: string): Promise<ServerConfig> {
  const config = await parseConfig(text);
  await build(config, 'unused', () => () => {}).stop();
  return config;
}

async function load({ handler, names }: Definition, folder: string): Promise<Handler> {
  if ('template' in handler) {
    const pieces = splitTemplate(handler.template, names);
    return (args) => fillTemplate(pieces, args);
  }
  const file = path.resolve(folder, handler.module);
  const module = await import(pathToFileURL(file).href).catch((cause) => {
    const isMissing = cause?.code === 'ERR_MODULE_NOT_FOUND' && cause.url;
    throw new Error(`Cannot load ${file}: ${isMissing ? 'no such file' : cause?.stack}`, { cause });
  });
  // Node cannot see every export of a CommonJS module by name.
  const found = module[handler.export] ?? module.default?.[handler.export];
  if (typeof found === 'function') return found;
  throw new Error(`${file} exports no function named ${JSON.stringify(handler.export)}`);
}

/** A module may print as it loads, and no server is guarding standard output yet. */
async function loadAll(config: ServerConfig, folder: string): Promise<Handler[]> {
  const { write } = process.stdout;
  process.stdout.write = process.stderr.write.bind(process.stderr);
  try {
    return await Promise.all(definitionsOf(config).map((definition) => load(definition, folder)));
  } finally {
    process.stdout.write = write;
  }
}

async function fromFile(file: string): Promise<MCPServer> {
  const bytes = await readFile(file);
  if (!isUtf8(bytes)) throw new Error('It is not UTF-8 text. Save it as UTF-8');
  const config = await parseConfig(new TextDecoder().decode(bytes));
  const secret = config.auth && process.env[config.auth.secretEnv];
  if (config.auth && !secret) {
    throw new Error(`Set the environment variable ${config.auth.secretEnv}`);
  }
  const handlers = await loadAll(config, path.dirname(file));
  return build(config, secret, (index) => handlers[index]);
}

/** `mcp-sdk serve FILE`. Its error has the command's `exitCode`. */
export async function serve(file: string): Promise<void> {
  const failWith = (exitCode: number) => (cause: unknown) => {
    const error = new Error(`Cannot serve ${file}: ${asError(cause).message}`, { cause });
    throw Object.assign(error, { exitCode });
  };
  const server = await fromFile(file).catch(failWith(BAD_INPUT));
  await server.start().catch(failWith(FAILURE));
  if (server.url) console.error(`Serving at ${server.url}`);
}
