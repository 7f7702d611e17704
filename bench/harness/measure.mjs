// Runs the load generator over every case and server.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { costs, cases as mainCases } from './cases.mjs';
import { generator } from './servers.mjs';

/**
 * @import { Case } from './cases.mjs'
 * @import { Server } from './servers.mjs'
 * @typedef {{ repeats: number, warmup: number, seconds: string }} Timing
 * @typedef {'rate' | 'latencyMicros' | 'peakBytes' | 'cpuMicros' | 'generatorLoad'
 *   | 'streamBytes' | 'idleLoad'} Figure
 * @typedef {object} Cell One server in one case.
 * @property {Case} benchCase
 * @property {Server} server
 * @property {Partial<Record<Figure, number | null>>[]} runs
 * @property {string} [failure]
 */

/** The official Node SDK reaches its speed only after some thousands of requests. */
export const JIT_WARMUP_FACTOR = 3;

/** Without Node's own settings: `NODE_EXTRA_CA_CERTS` alone can more than double its start. */
const environment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith('NODE_')),
);

/**
 * @param {Case[]} cases
 * @param {Server[]} servers
 * @param {Timing} timing
 */
export async function measure(cases, servers, timing) {
  /** @type {Cell[]} */
  const cells = cases.flatMap((benchCase) =>
    servers
      .filter((server) => serves(server, benchCase))
      .map((server) => ({ benchCase, server, runs: [] })),
  );
  const turns = cases.flatMap((benchCase) => {
    const round = cells.filter((cell) => cell.benchCase === benchCase);
    const isInterleaved = benchCase.isInterleaved || isMain(benchCase);
    return Array.from({ length: isInterleaved ? timing.repeats : 1 }, () => round).flat();
  });
  for (const [index, cell] of turns.entries()) {
    console.error(`${index + 1}/${turns.length} ${cell.benchCase.name} ${cell.server.name}`);
    try {
      cell.runs.push(...(await run(cell, timing)));
    } catch (error) {
      const { stderr, message } = /** @type {Error & { stderr?: string }} */ (error);
      cell.failure = String(stderr ?? '').trim() || message;
    }
  }
  return cells;
}

/**
 * @param {Server} server
 * @param {Case} benchCase
 */
function serves({ name, only }, benchCase) {
  return benchCase.servers?.includes(name) ?? only?.includes(benchCase.name) ?? isMain(benchCase);
}

/**
 * Whether it is a row of the summary.
 * @param {Case} benchCase
 */
export function isMain(benchCase) {
  return mainCases.includes(benchCase) && benchCase !== costs;
}

/**
 * The median over a cell's runs, or NaN if the cell failed or lacks that figure.
 * @param {Cell} cell
 * @param {Figure} figure
 */
export function median({ runs, failure }, figure) {
  if (failure) return NaN;
  const sorted = runs.map((run) => run[figure] ?? NaN).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/**
 * @param {Cell} cell
 * @param {Timing} timing
 * @returns {Promise<Cell['runs']>}
 */
async function run({ benchCase, server }, { repeats, warmup, seconds }) {
  /** @type {(() => void)[]} */
  const cleanUps = [];
  try {
    const setting = await server.prepare?.({ after: (cleanUp) => cleanUps.push(cleanUp) });
    const { options = {}, flags = [] } = setting ?? {};
    const isLongWarmed =
      server.jit && mainCases.includes(benchCase) && !benchCase.flags.includes('--respawn');
    const warming = isLongWarmed ? warmup * JIT_WARMUP_FACTOR : warmup;
    const timing = [`--warmup=${warming}`, `--seconds=${seconds}`];
    if (benchCase === costs) timing.push(`--repeats=${repeats}`);
    const [program, ...args] = server.timesItself
      ? [...server.command, benchCase.flags, String(warming), seconds]
      : [generator, ...benchCase.flags.split(' '), ...flags, ...timing, '--', ...server.command];
    const env = { ...environment, BENCH_OPTIONS: JSON.stringify(options) };
    const { stdout } = await promisify(execFile)(program, args, { env });
    return stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
}
