// Runs the load generator over every case and server.
import { spawnSync } from 'node:child_process';
import { generator } from './servers.mjs';

/**
 * @import { Case } from './cases.mjs'
 * @import { Server } from './servers.mjs'
 * @typedef {{ repeats: number, warmup: string, seconds: string }} Timing
 * @typedef {'rate' | 'latencyMicros' | 'peakBytes' | 'cpuMicros' | 'generatorLoad'} Figure
 * @typedef {object} Cell One server in one case.
 * @property {Case} benchCase
 * @property {Server} server
 * @property {Record<Figure, number | null>[]} runs
 * @property {string} [failure]
 */

/**
 * Each repeat passes over all the cells, so that a noisy moment spoils one run of any of them.
 * @param {Case[]} cases
 * @param {Server[]} servers
 * @param {Timing} timing
 */
export function measure(cases, servers, timing) {
  /** @type {Cell[]} */
  const cells = cases.flatMap((benchCase) =>
    servers
      .filter(({ only }) => only?.includes(benchCase.name) ?? true)
      .map((server) => ({ benchCase, server, runs: [] })),
  );
  for (let repeat = 1; repeat <= timing.repeats; repeat++) {
    for (const cell of cells.filter(({ failure }) => !failure)) {
      console.error(`${repeat}/${timing.repeats} ${cell.benchCase.name} ${cell.server.name}`);
      runOnce(cell, timing);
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
 */
function runOnce(cell, { warmup, seconds }) {
  const flags = [...cell.benchCase.flags.split(' '), '--warmup', warmup, '--seconds', seconds];
  const run = spawnSync(generator, [...flags, '--', ...cell.server.command], { encoding: 'utf8' });
  if (run.status === 0) cell.runs.push(JSON.parse(run.stdout));
  else cell.failure = run.error?.message ?? (run.stderr.trim() || `ended by ${run.signal}`);
}
