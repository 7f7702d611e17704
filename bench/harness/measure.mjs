// Runs the load generator over every case and server.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { costs } from './cases.mjs';
import { generator } from './servers.mjs';

/**
 * @import { Case } from './cases.mjs'
 * @import { Server } from './servers.mjs'
 * @typedef {{ repeats: number, warmup: number, seconds: string }} Timing
 * @typedef {'rate' | 'latencyMicros' | 'peakBytes' | 'cpuMicros' | 'generatorLoad'} Figure
 * @typedef {object} Cell One server in one case.
 * @property {Case} benchCase
 * @property {Server} server
 * @property {Record<Figure, number | null>[]} runs
 * @property {string} [failure]
 */

/** The official Node SDK reaches its speed only after some thousands of requests. */
export const JIT_WARMUP_FACTOR = 4;

/**
 * @param {Case[]} cases
 * @param {Server[]} servers
 * @param {Timing} timing
 */
export async function measure(cases, servers, timing) {
  /** @type {Cell[]} */
  const cells = cases.flatMap((benchCase) =>
    servers
      .filter(({ only }) => only?.includes(benchCase.name) ?? benchCase !== costs)
      .map((server) => ({ benchCase, server, runs: [] })),
  );
  for (const [index, cell] of cells.entries()) {
    console.error(`${index + 1}/${cells.length} ${cell.benchCase.name} ${cell.server.name}`);
    try {
      cell.runs = await run(cell, timing);
    } catch (error) {
      const { stderr, message } = /** @type {Error & { stderr?: string }} */ (error);
      cell.failure = String(stderr ?? '').trim() || message;
    }
  }
  return cells;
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
    const warming = server.jit ? warmup * JIT_WARMUP_FACTOR : warmup;
    const timing = [`--warmup=${warming}`, `--seconds=${seconds}`, `--repeats=${repeats}`];
    const args = [...benchCase.flags.split(' '), ...flags, ...timing, '--', ...server.command];
    const env = { ...process.env, BENCH_OPTIONS: JSON.stringify(options) };
    const { stdout } = await promisify(execFile)(generator, args, { env });
    return stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
}
