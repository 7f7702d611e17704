// What is measured, and what each language should reach.

/**
 * @typedef {object} Case
 * @property {string} name
 * @property {string} title
 * @property {string} flags For the load generator.
 * @property {'rate' | 'latencyMicros'} metric
 * @property {Record<string, Record<string, number>>} targets For each group of ours, the ratio to
 *   reach against the best peer of each group: at least this for a rate, at most for a time.
 * @property {boolean} [isInterleaved] Its servers take turns, with a new process for each repeat,
 *   as in every case of the summary.
 * @property {string[]} [servers] Those that serve it, for a case of features.mjs.
 * @property {number} [size] Likewise. Cases of one feature share its name.
 */

/**
 * Its servers are those of deployments.mjs, and no others.
 * @type {Case}
 */
export const costs = {
  name: 'costs',
  title: 'HTTP `echo`, 32 connections, as deployed',
  flags: '--http --in-flight 32',
  metric: 'rate',
  targets: { express: { express: 2 }, fastapi: { fastapi: 2 } },
};

/** @type {Case[]} */
export const cases = [
  {
    name: 'stdio-echo',
    title: 'stdio `echo`, 32 in flight',
    flags: '--in-flight 32',
    metric: 'rate',
    targets: { node: { node: 4 }, python: { python: 50 }, rust: { rust: 3 } },
  },
  {
    name: 'stdio-legacy',
    title: 'stdio `echo`, 32 in flight, legacy',
    flags: '--in-flight 32 --era legacy',
    metric: 'rate',
    targets: { node: { node: 3 }, python: { python: 50 }, rust: { rust: 2.5 } },
  },
  {
    name: 'stdio-search',
    title: 'stdio `search`, 20 rows, 32 in flight',
    flags: '--in-flight 32 --workload search --size 20',
    metric: 'rate',
    targets: { node: { node: 2.2 }, python: { python: 12 }, rust: { rust: 2 } },
  },
  {
    name: 'stdio-large',
    title: 'stdio `echo` of 1 MiB',
    flags: '--size 1048576',
    metric: 'rate',
    targets: { node: { node: 2 }, python: { python: 2 }, rust: { rust: 2 } },
  },
  {
    name: 'stdio-list',
    title: 'stdio `tools/list`, 202 tools',
    flags: '--workload list --fillers 200',
    metric: 'rate',
    targets: { node: { node: 20 }, python: { python: 30 }, rust: { rust: 2 } },
  },
  {
    name: 'http-echo',
    title: 'HTTP `echo`, 32 connections',
    flags: '--http --in-flight 32',
    metric: 'rate',
    targets: { node: { node: 15, rust: 2 }, python: { python: 12, rust: 1.2 }, rust: { rust: 3 } },
  },
  {
    name: 'http-legacy',
    title: 'HTTP `echo`, 32 legacy sessions',
    flags: '--http --in-flight 32 --era legacy',
    metric: 'rate',
    targets: { node: { node: 15 }, python: { python: 15 }, rust: { rust: 10 } },
  },
  {
    name: 'http-search',
    title: 'HTTP `search`, 20 rows, 32 connections',
    flags: '--http --in-flight 32 --workload search --size 20',
    metric: 'rate',
    targets: { node: { node: 8 }, python: { python: 5 }, rust: { rust: 2 } },
  },
  {
    name: 'spawn',
    title: 'Spawn to first tool result',
    flags: '--respawn',
    metric: 'latencyMicros',
    targets: { node: { node: 1 / 2 }, python: { python: 1 / 8 }, rust: { rust: 2 } },
  },
  {
    name: 'latency',
    title: 'stdio `echo`, one call at a time',
    flags: '--in-flight 1',
    metric: 'latencyMicros',
    targets: { node: { limit: 1.5 }, python: { limit: 2 }, rust: { limit: 1.15 } },
  },
  costs,
];

/**
 * The most peak memory under load, as a share of the fastest same-language peer's.
 * @type {Record<string, number>}
 */
export const memoryTargets = { node: 0.6, python: 0.5 };
