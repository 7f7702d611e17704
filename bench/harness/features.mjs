// What the main table leaves out. Each is measured at one size and at ten times that.

/**
 * @import { Case } from './cases.mjs'
 * @typedef {object} Feature
 * @property {string} name
 * @property {string} title With `#` for the size.
 * @property {string} flags For the load generator, with `#` for the size.
 * @property {number[]} sizes
 * @property {string[]} servers
 * @property {Case['metric']} [metric]
 * @property {boolean} [isInterleaved] For those whose figures vary most.
 */

const node = ['node', 'server-2', 'tmcp'];
const python = ['python', 'mcp'];

/** @type {Feature[]} */
const features = [
  {
    name: 'typed',
    title: '`search` with zod, valibot or pydantic, # rows',
    flags: '--in-flight 32 --workload search --tool search_typed --size #',
    sizes: [10, 100],
    servers: [...node, 'guide', ...python],
  },
  {
    name: 'sync',
    title: '`search` as a plain `def`, # rows',
    flags: '--in-flight 32 --workload search --tool search_sync --size #',
    sizes: [10, 100],
    servers: python,
  },
  {
    name: 'blob',
    title: 'A binary resource of # bytes',
    flags: '--workload blob --size #',
    sizes: [510_000, 5_100_000],
    servers: [...node, ...python, 'rust', 'rmcp'],
    isInterleaved: true,
  },
  {
    name: 'templates',
    title: 'A read from the last of # templates',
    flags: '--in-flight 32 --workload template --size #',
    sizes: [100, 1000],
    servers: [...node, ...python, 'rust'],
  },
  {
    name: 'start',
    title: 'Spawn to first result with # tools',
    flags: '--respawn --fillers #',
    sizes: [200, 2000],
    servers: [...node, ...python, 'rust', 'c', 'rmcp'],
    metric: 'latencyMicros',
  },
  {
    name: 'progress',
    title: 'A call that reports progress # times',
    flags: '--workload progress --size #',
    sizes: [100, 1000],
    servers: [...node, ...python, 'rust', 'rmcp'],
  },
  {
    name: 'subscribers',
    title: 'A notification to # HTTP streams',
    flags: '--http --workload notify --size #',
    sizes: [1000, 10_000],
    servers: [...node, ...python, 'rust'],
  },
  {
    name: 'question',
    title: 'A call that asks a question, legacy, # in flight',
    flags: '--era legacy --workload question --in-flight #',
    sizes: [32],
    servers: [...node, ...python, 'rust'],
  },
  {
    name: 'parked',
    title: 'A call that asks a question, # in flight',
    flags: '--workload question --in-flight #',
    sizes: [32, 320],
    servers: ['node', 'python'],
  },
  {
    name: 'sessions',
    title: 'HTTP `echo` beside # idle sessions',
    flags: '--http --in-flight 32 --era legacy --idle-sessions #',
    sizes: [1000, 10_000],
    servers: ['rust'],
  },
  {
    name: 'bytes',
    title: 'stdio `echo` of # bytes',
    flags: '--size #',
    sizes: [800_000, 8_000_000],
    servers: ['node', 'server-2', ...python, 'rust', 'rmcp'],
  },
  {
    name: 'client',
    title: '`Client` calls `search`, # rows',
    flags: '#',
    sizes: [10, 100],
    servers: ['node-client', 'client-2', 'python-client', 'mcp-client'],
    isInterleaved: true,
  },
  {
    name: 'command',
    title: '`mcp-sdk --version`',
    flags: '#',
    sizes: [1],
    servers: ['node-command', 'python-command'],
    metric: 'latencyMicros',
  },
];

const noSlower = { node: { node: 1 }, python: { python: 1 }, rust: { rust: 1 } };

/** @type {Case[]} */
export const featureCases = features.flatMap(({ sizes, title, flags, ...feature }) =>
  sizes.map((size) => ({
    metric: 'rate',
    ...feature,
    title: title.replace('#', size.toLocaleString('en-US')),
    flags: flags.replace('#', String(size)),
    targets: noSlower,
    size,
  })),
);

/** The most resident memory for a stream that is open and silent. */
export const STREAM_BYTES_TARGET = 4096;
