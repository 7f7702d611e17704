// What the `cluster` option costs: on a stateless call, and on a message that is forwarded.
import { spawn, spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { deployedServers } from './deployments.mjs';

/**
 * @import { Case } from './cases.mjs'
 * @import { Scope, Server, Setting } from './servers.mjs'
 */

const load = createRequire(import.meta.url);
const { Redis } = load('../../tests/cluster/support.js');
const { freePort, until } = load('../../tests/deployment/support.js');

export const hasRedis = !spawnSync('redis-server', ['--version']).error;

/** The least share of its speed alone that a replica should keep on stateless calls. */
export const STATELESS_TARGET = 0.9;

/** @type {Case[]} */
export const clusterCases = [
  {
    name: 'cluster',
    title: 'Stateless HTTP `echo`, 32 connections',
    flags: '--http --in-flight 32',
    metric: 'rate',
    targets: {},
    isInterleaved: true,
  },
  {
    name: 'forward',
    title: 'HTTP `echo`, 32 legacy sessions',
    flags: '--http --era legacy --in-flight 32',
    metric: 'rate',
    targets: {},
  },
  {
    name: 'forward',
    title: 'HTTP `echo` in a legacy session, one call at a time',
    flags: '--http --era legacy',
    metric: 'latencyMicros',
    targets: {},
  },
];

const rateLimit = { maxRequests: 1e9 };

/** @type {Server[]} */
export const clusterServers = Object.entries(deployedServers).flatMap(([language, script]) => {
  const command = [...script, 'plain'];
  /** @type {(way: string, only: string, prepare: Server['prepare'], to?: string) => Server} */
  const server = (way, only, prepare, to) => ({
    name: `${language}-${way}`,
    group: way,
    command,
    ours: true,
    only: [only],
    baseline: to && `${language}-${to}`,
    prepare,
  });
  return [
    server('alone', 'cluster', undefined),
    server('replica', 'cluster', replica, 'alone'),
    server('limited', 'cluster', () => ({ options: { rateLimit } })),
    server('limited-replica', 'cluster', (scope) => replica(scope, { rateLimit }), 'limited'),
    server('owner', 'forward', replica),
    server('forwarder', 'forward', (scope) => forwarder(scope, command), 'owner'),
  ];
});

/**
 * @param {Scope} scope
 * @param {object} [more]
 * @returns {Promise<Setting>}
 */
async function replica(scope, more) {
  const redis = await Redis.start(scope);
  return { options: { cluster: redis.option, ...more } };
}

/**
 * Starts another replica, which will own the sessions.
 * @param {Scope} scope
 * @param {string[]} command
 * @returns {Promise<Setting>}
 */
async function forwarder(scope, [program, ...args]) {
  const { options } = await replica(scope);
  const port = String(await freePort());
  const env = { ...process.env, BENCH_OPTIONS: JSON.stringify(options) };
  const owner = spawn(program, [...args, 'http', port], { env, stdio: 'ignore' });
  scope.after(() => owner.kill('SIGKILL'));
  const health = () => fetch(`http://127.0.0.1:${port}/mcp/v1/health`).then((it) => it.text());
  await until(async () => (await health().catch(String)).includes('"ok"'));
  return { options, flags: ['--session-port', port] };
}
