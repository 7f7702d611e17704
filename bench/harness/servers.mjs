// Who is measured. Paths start at the repository's root.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

/**
 * @typedef {object} Server
 * @property {string} name
 * @property {string} group Whose peers and targets apply: a language, with C under `rust`, or a
 *   way to deploy.
 * @property {string[]} command Takes `stdio` or `http PORT`.
 * @property {boolean} [timesItself] Needs no load generator: it takes a size and two durations.
 * @property {boolean} [ours]
 * @property {boolean} [jit] Compiles as it runs, and so needs a longer warm-up.
 * @property {string[]} [only] The main cases that it can serve, where that is not all of them.
 * @property {() => string} [version]
 * @property {string} [baseline] The server that it adds a cost to.
 * @property {(scope: Scope) => Setting | Promise<Setting>} [prepare]
 *
 * @typedef {{ after(cleanUp: () => void): void }} Scope Lasts while one server is measured.
 * @typedef {object} Setting
 * @property {object} [options] For the server, which finds them in `BENCH_OPTIONS`.
 * @property {string[]} [flags] For the load generator.
 */

const target = process.env.CARGO_TARGET_DIR ?? 'target';
const release = `${target}/release`;

export const generator = `${release}/mcp-bench`;

/**
 * Ours are started as the peers are, without the shell of `bench/serve`.
 * @type {Server[]}
 */
export const servers = [
  {
    name: 'node',
    group: 'node',
    command: ['node', 'bench/servers/node.js'],
    ours: true,
    jit: true,
  },
  nodePeer('server-2', '@modelcontextprotocol/server'),
  { ...nodePeer('sdk-1', '@modelcontextprotocol/sdk'), only: ['stdio-legacy', 'http-legacy'] },
  nodePeer('tmcp', 'tmcp'),
  {
    name: 'python',
    group: 'python',
    command: ['.venv/bin/python', 'bench/servers/python.py'],
    ours: true,
  },
  {
    name: 'mcp',
    group: 'python',
    command: ['.venv/bin/python', 'bench/peers/python/official.py'],
    version: () => pythonVersion('mcp'),
  },
  { name: 'rust', group: 'rust', command: [`${release}/mcp-rust-servers`, 'bench'], ours: true },
  { name: 'c', group: 'rust', command: [`${target}/c/bench`], ours: true },
  {
    name: 'rmcp',
    group: 'rust',
    command: [`${release}/mcp-bench-rmcp`],
    version: () => execFileSync('cargo', ['pkgid', 'rmcp']).toString().trim().replace(/.*#/, ''),
  },
  {
    name: 'limit',
    group: 'limit',
    command: [`${release}/mcp-bench-limit`],
    only: ['stdio-echo', 'stdio-large', 'http-echo', 'spawn', 'latency'],
  },
  {
    name: 'bare-node',
    group: 'bare-node',
    command: ['node', 'bench/peers/node/bare.cjs'],
    jit: true,
    only: ['stdio-echo', 'spawn'],
  },
  {
    name: 'guide',
    group: 'node',
    command: ['node', 'bench/servers/guide.js'],
    ours: true,
    jit: true,
    only: [],
  },
  program('node-client', 'node bench/programs/client.mjs ours'),
  program('client-2', 'node bench/programs/client.mjs official', 'node'),
  program('python-client', '.venv/bin/python bench/programs/client.py ours'),
  program('mcp-client', '.venv/bin/python bench/programs/client.py official', 'python'),
  program('node-command', 'node bench/programs/start.mjs node bindings-node/lib/cli.js --version'),
  program('python-command', 'node bench/programs/start.mjs .venv/bin/mcp-sdk --version'),
];

/**
 * @param {string} name For ours, it starts with the language.
 * @param {string} command
 * @param {string} [peerOf]
 * @returns {Server}
 */
function program(name, command, peerOf) {
  const group = peerOf ?? name.split('-')[0];
  return { name, group, command: command.split(' '), timesItself: true, ours: !peerOf, only: [] };
}

/**
 * @param {string} name
 * @param {string} packageName
 * @returns {Server}
 */
function nodePeer(name, packageName) {
  return {
    name,
    group: 'node',
    command: ['node', `bench/peers/node/${name}.js`],
    jit: true,
    version: () => nodeVersion(packageName),
  };
}

/** @param {string} name */
export function nodeVersion(name) {
  const manifest = readFileSync(`bench/peers/node_modules/${name}/package.json`, 'utf8');
  return `${name}@${JSON.parse(manifest).version}`;
}

/** @param {string} name */
export function pythonVersion(name) {
  const pins = readFileSync('bindings-python/requirements.txt', 'utf8');
  return `${name}@${pins.match(new RegExp(`^${name}==(\\S+)`, 'm'))?.[1]}`;
}
