// Who is measured. Paths start at the repository's root.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

/**
 * @typedef {object} Server
 * @property {string} name
 * @property {string} group The language whose peers and targets apply; C belongs with `rust`.
 * @property {string[]} command Takes `stdio` or `http PORT`.
 * @property {boolean} [ours]
 * @property {string[]} [only] The cases that it can serve, where that is not all of them.
 * @property {() => string} [version]
 */

const release = `${process.env.CARGO_TARGET_DIR ?? 'target'}/release`;
const pythonPins = 'bindings-python/requirements.txt';

export const generator = `${release}/mcp-bench`;

/** @type {Server[]} */
export const servers = [
  { name: 'node', group: 'node', command: ['bench/serve', 'node'], ours: true },
  nodePeer('server-2', '@modelcontextprotocol/server'),
  { ...nodePeer('sdk-1', '@modelcontextprotocol/sdk'), only: ['stdio-legacy', 'http-legacy'] },
  nodePeer('tmcp', 'tmcp'),
  { name: 'python', group: 'python', command: ['bench/serve', 'python'], ours: true },
  {
    name: 'mcp',
    group: 'python',
    command: ['.venv/bin/python', 'bench/peers/python/official.py'],
    version: () => `mcp@${readFileSync(pythonPins, 'utf8').match(/^mcp==(\S+)/m)?.[1]}`,
  },
  { name: 'rust', group: 'rust', command: ['bench/serve', 'rust'], ours: true },
  { name: 'c', group: 'rust', command: ['bench/serve', 'c'], ours: true },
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
];

/**
 * @param {string} name
 * @param {string} packageName
 * @returns {Server}
 */
function nodePeer(name, packageName) {
  const manifest = `bench/peers/node_modules/${packageName}/package.json`;
  return {
    name,
    group: 'node',
    command: ['node', `bench/peers/node/${name}.js`],
    version: () => `${packageName}@${JSON.parse(readFileSync(manifest, 'utf8')).version}`,
  };
}
