/** The file that `mcp-sdk serve` runs. `config.schema.json` is its schema. */

import { asError } from '../errors.js';
import type { CallToolResult, JsonObject } from '../protocol.js';
import { MCPServer } from '../server.js';

export type HandlerConfig = { template: string } | { module: string; export: string };

interface Entry {
  name: string;
  description?: string;
  handler: HandlerConfig;
}

export interface ToolConfig extends Entry {
  inputSchema?: JsonObject;
}

export interface ResourceConfig extends Entry {
  uri: string;
  mimeType?: string;
}

export interface PromptConfig extends Entry {
  arguments?: { name: string; description?: string; required?: boolean }[];
}

export interface AuthConfig {
  type: 'bearer' | 'api-key' | 'basic';
  username?: string;
  /** The environment variable that holds the token, key or password. */
  secretEnv: string;
}

export interface ServerConfig {
  $schema?: string;
  format: 1;
  name: string;
  version?: string;
  description?: string;
  instructions?: string;
  transport?: { type: 'stdio' | 'http'; host?: string; port?: number };
  auth?: AuthConfig;
  tools?: ToolConfig[];
  resources?: ResourceConfig[];
  prompts?: PromptConfig[];
}

const schema = require('../../config.schema.json');

/** The option of `auth` that takes the secret. */
export const SECRET_OPTION = { bearer: 'token', 'api-key': 'key', basic: 'password' } as const;

export function isVariableName(text: string): boolean {
  return new RegExp(schema.properties.auth.properties.secretEnv.pattern).test(text);
}

/** Parses a stored file, and refuses one from a later release. */
export function parseVersioned(text: string, format: number): JsonObject {
  let value: JsonObject | null;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new Error(`It is not JSON: ${asError(cause).message}`, { cause });
  }
  if (typeof value?.format === 'number' && value.format > format) {
    throw new Error(
      `It has format ${value.format}, and this release reads up to ${format}. Update mcp-sdk`,
    );
  }
  if (value?.format !== format) throw new Error(`Its "format" must be the number ${format}`);
  return value;
}

/** The engine's validator is reached through a tool, so that the package needs no second one. */
const validator = new MCPServer({
  tools: [{ name: 'echo', inputSchema: schema, handler: (config) => ({ config }) }],
});

/** The engine names the line of a syntax error, and a trailing comma. `JSON.parse` may not. */
async function parseWithPlace(text: string): Promise<JsonObject> {
  try {
    return parseVersioned(text, 1);
  } catch (thrown) {
    const { cause } = asError(thrown);
    if (!(cause instanceof SyntaxError)) throw thrown;
    const { error } = (await validator.handleMessage(text)) as { error: { message: string } };
    throw new Error(error.message.replace('Parse error', 'It is not JSON'), { cause });
  }
}

export async function parseConfig(text: string): Promise<ServerConfig> {
  const params = { name: 'echo', arguments: await parseWithPlace(text) };
  const answer = await validator.handleMessage({
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params,
  });
  const { result, error } = answer as { result?: CallToolResult; error?: { message: string } };
  const [block] = result?.content ?? [];
  if (block?.type !== 'text') throw new Error(error?.message);
  // The first line speaks of the tool, and the others of the file.
  if (result?.isError) throw new Error(block.text.replace(/^.*\n- |(?<=\n)- /g, ''));
  const config: ServerConfig = JSON.parse(block.text).config;
  if (config.auth && config.transport?.type !== 'http') {
    throw new Error('"auth" needs the http transport');
  }
  return config;
}
