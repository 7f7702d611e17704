// What `mcp-sdk run` adds to a call: one server under the same load, bare and then relayed.
// After `make build`: node bench/relay.js
const { execFile } = require('node:child_process');
const path = require('node:path');
const { promisify } = require('node:util');
const { BIN, PROBE, ROOT, newRegistries, newUser } = require('../catalog/tests/support.js');

const REPEATS = 5;
const GENERATOR = path.resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target', 'release/mcp-bench');
const SERVER = path.join(__dirname, 'servers', 'node.js');

/**
 * The median microseconds of one `echo` at a time.
 * @param {string[]} command
 * @param {NodeJS.ProcessEnv} env
 */
async function latency(command, env) {
  // The shell drops the `stdio` that the generator appends.
  const args = ['--', 'sh', '-c', 'exec "$0" "$1" "$2" "$3"', ...command];
  const { stdout } = await promisify(execFile)(GENERATOR, args, { env });
  return Number(JSON.parse(stdout).latencyMicros);
}

/** @param {number[]} values */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** @param {{ after(cleanUp: () => void): void }} scope */
async function measure(scope) {
  const user = newUser(scope);
  const registries = await newRegistries(scope, user);
  const source = `process.argv[2] = 'stdio'; require(${JSON.stringify(SERVER)});`;
  user.write('package/bench.js', source);
  await registries.publish('1.0.0', { bin: { probe: 'bench.js' } });
  // With a secret, every answer is searched for it.
  await user.ok('install', PROBE, '--yes', `--allow-read=${ROOT}`, '--set=TOKEN=a long secret');

  const [bare, relayed] = /** @type {number[][]} */ ([[], []]);
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    bare.push(await latency([process.execPath, SERVER, 'stdio', ''], user.env));
    relayed.push(await latency([process.execPath, BIN, 'run', PROBE], user.env));
  }
  for (const [name, runs] of Object.entries({ bare, relayed })) {
    const range = `${Math.min(...runs).toFixed(0)} to ${Math.max(...runs).toFixed(0)}`;
    console.log(`${name}: ${median(runs).toFixed(0)} µs (${range})`);
  }
  console.log(`added: ${(median(relayed) - median(bare)).toFixed(0)} µs`);
}

/** @type {(() => void)[]} */
const cleanUps = [];
measure({ after: (cleanUp) => cleanUps.push(cleanUp) }).finally(() => {
  for (const cleanUp of cleanUps) cleanUp();
});
