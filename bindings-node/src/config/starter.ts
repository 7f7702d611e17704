/** A config as a program to go on from. The user's text enters it only through `literal`. */

import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Definition } from './definitions.js';
import { definitionsOf, splitTemplate } from './definitions.js';
import type { ServerConfig } from './format.js';
import { SECRET_OPTION } from './format.js';

export type StarterLanguage = 'node' | 'python';

/** Source code, which `literal` writes as it is. */
class Code {
  constructor(readonly text: string) {}
}

const PYTHON_WORDS: Record<string, string> = { true: 'True', false: 'False', null: 'None' };
const quote = (text: string): string => JSON.stringify(text);
const snakeCase = (name: string): string => name.replace(/[A-Z]/g, '_$&').toLowerCase();

function literal(value: unknown, language: StarterLanguage, indent: string): string {
  const isPython = language === 'python';
  if (value instanceof Code) return value.text;
  if (typeof value !== 'object' || value === null) {
    const json = JSON.stringify(value);
    return (isPython && PYTHON_WORDS[json]) || json;
  }
  const inner = indent + (isPython ? '    ' : '  ');
  const key = (name: string): string => {
    if (isPython) return quote(name);
    // Unless it is computed, this key sets the object's prototype.
    if (name === '__proto__') return `[${quote(name)}]`;
    return /^[a-z_]\w*$/i.test(name) ? name : quote(name);
  };
  const items = Object.entries(value).map(
    ([name, item]) =>
      (Array.isArray(value) ? '' : `${key(name)}: `) + literal(item, language, inner),
  );
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const line = items.join(', ');
  if (line.length <= 60 && !line.includes('\n')) return `${open}${line}${close}`;
  return `${open}\n${items.map((item) => `${inner}${item},\n`).join('')}${indent}${close}`;
}

function handlerCode({ handler, names }: Definition, language: StarterLanguage): string {
  const isPython = language === 'python';
  if ('template' in handler) {
    const terms = splitTemplate(handler.template, names).map((piece) => {
      if (typeof piece === 'string') return quote(piece);
      return `text(args, ${quote(piece.argument)})`;
    });
    return `${isPython ? 'lambda args, ctx:' : '(args) =>'} ${terms.join(' + ') || '""'}`;
  }
  if (isPython) return `to_port(${quote(`${handler.export} in ${handler.module}`)})`;
  const specifier = path.isAbsolute(handler.module)
    ? pathToFileURL(handler.module).href
    : `./${path.normalize(handler.module).split(path.sep).map(encodeURIComponent).join('/')}`;
  return `exported(await import(${quote(specifier)}), ${quote(handler.export)})`;
}

/** The builder's calls, as a method's name and its arguments. */
function calls(config: ServerConfig, language: StarterLanguage): [string, ...unknown[]][] {
  const list: [string, ...unknown[]][] = [];
  for (const key of ['name', 'version', 'description', 'instructions'] as const) {
    if (config[key] !== undefined) list.push([key, config[key]]);
  }
  for (const definition of definitionsOf(config)) {
    const { kind, members } = definition;
    const handler = new Code(handlerCode(definition, language));
    list.push([
      `add${kind.replace(/^./, (first) => first.toUpperCase())}`,
      { ...members, handler },
    ]);
  }
  if (config.transport?.type === 'http') {
    const { type, ...options } = config.transport;
    list.push(['transport', type, options]);
  }
  if (config.auth) {
    const { type, secretEnv, ...options } = config.auth;
    const environment = language === 'python' ? 'os.environ' : 'process.env';
    const secret = new Code(`${environment}[${quote(secretEnv)}]`);
    list.push(['auth', type, { ...options, [SECRET_OPTION[type]]: secret }]);
  }
  return list;
}

function hasModules(config: ServerConfig): boolean {
  return definitionsOf(config).some(({ handler }) => 'module' in handler);
}

const EXPORTED = `
// Node cannot see every export of a CommonJS module by name.
function exported(module, name) {
  return module[name] ?? module.default?.[name];
}
`;

function nodeStarter(config: ServerConfig): string {
  const chain = calls(config, 'node').map(
    ([method, ...args]) =>
      `  .${method}(${args.map((arg) => literal(arg, 'node', '  ')).join(', ')})`,
  );
  return `// Install @chainlesschain/mcp-sdk, then run: node server.mjs
import { MCPServerBuilder } from "@chainlesschain/mcp-sdk";

function text(args, name) {
  const value = (Object.hasOwn(args, name) ? args[name] : null) ?? "";
  return typeof value === "string" ? value : JSON.stringify(value);
}
${hasModules(config) ? EXPORTED : ''}
const server = new MCPServerBuilder()
${chain.join('\n')}
  .build();

await server.start();
if (server.url) console.error(\`Serving at \${server.url}\`);
`;
}

const TO_PORT = `

def to_port(name):
    """Stands in for a JavaScript handler, until you write it in Python."""

    def handler(args, ctx):
        raise ToolError(f"Not yet ported to Python: {name}")

    return handler
`;

function pythonStarter(config: ServerConfig): string {
  const indent = ' '.repeat(8);
  // Options are keywords here. Their names are the format's, never the user's.
  const lines = (arg: unknown): string[] =>
    Object.entries(arg as object).map(
      ([key, value]) => `${snakeCase(key)}=${literal(value, 'python', indent)}`,
    );
  const chain = calls(config, 'python').map(([method, ...args]) => {
    const parts = args.flatMap((arg) => (typeof arg === 'string' ? quote(arg) : lines(arg)));
    const spread = `\n${parts.map((part) => `${indent}${part},\n`).join('')}    `;
    return `    .${snakeCase(method)}(${parts.length > 1 ? spread : parts.join('')})`;
  });
  return `# Install chainlesschain-mcp, then run: python server.py
import json
${config.auth ? 'import os\n' : ''}
from chainlesschain_mcp import MCPServerBuilder${hasModules(config) ? ', ToolError' : ''}


def text(args, name):
    value = args.get(name)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
${hasModules(config) ? TO_PORT : ''}

server = (
    MCPServerBuilder()
${chain.join('\n')}
    .build()
)

server.run()
`;
}

export function starter(config: ServerConfig, language: StarterLanguage): string {
  return language === 'python' ? pythonStarter(config) : nodeStarter(config);
}
