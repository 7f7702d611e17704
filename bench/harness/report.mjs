// The Markdown report.
import { execFileSync } from 'node:child_process';
import os from 'node:os';
import { median } from './measure.mjs';
import { bestPeer, judge, ratio } from './targets.mjs';

/**
 * @import { Cell, Timing } from './measure.mjs'
 * @import { Verdict } from './targets.mjs'
 */

const digits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

/**
 * @param {Cell[]} cells
 * @param {Timing} timing
 */
export function report(cells, timing) {
  const verdicts = cells.filter(({ server }) => server.ours).flatMap((cell) => judge(cells, cell));
  const cases = [...new Set(cells.map(({ benchCase }) => benchCase))];
  return [
    '# Benchmark',
    setup(cells, timing),
    ...(verdicts.length > 0 ? ['## Targets', table(verdicts.map(verdictRow))] : []),
    ...cases.flatMap((benchCase) => [
      `## ${benchCase.title}`,
      table(cells.filter((cell) => cell.benchCase === benchCase).map((c) => cellRow(cells, c))),
    ]),
    ...cells.filter(({ failure }) => failure).map(failureSection),
  ].join('\n\n');
}

/**
 * @param {Cell[]} cells
 * @param {Timing} timing
 */
function setup(cells, { repeats, warmup, seconds }) {
  const servers = [...new Set(cells.map(({ server }) => server))];
  const peers = servers.flatMap(({ version }) => version?.() ?? []);
  const memory = quantity(os.totalmem() / 2 ** 30, ' GiB');
  return [
    `- Machine: ${os.availableParallelism()} × ${os.cpus()[0].model}, ${memory}`,
    `- System: ${os.type()} ${os.release()}, Node ${process.version}, ${outputOf('rustc', '-V')}`,
    `- Commit: ${outputOf('git', 'describe', '--always', '--dirty')}`,
    `- Peers: ${peers.join(', ') || 'none'}`,
    `- Medians of ${repeats} × ${seconds} s, each after ${warmup} s of warm-up`,
  ].join('\n');
}

/** @param {Verdict} verdict */
function verdictRow({ cell, peer, figure, ratio, target, met }) {
  const outcome = met ? 'yes' : '**no**';
  return {
    Case: `${cell.benchCase.title}${figure === 'peakBytes' ? ': peak memory' : ''}`,
    Server: cell.server.name,
    Against: peer?.server.name ?? '–',
    Ratio: quantity(ratio, '×'),
    Target: `${figure === 'rate' ? '≥' : '≤'} ${quantity(target, '×')}`,
    Met: Number.isNaN(ratio) ? 'not measured' : outcome,
  };
}

/**
 * @param {Cell[]} cells
 * @param {Cell} cell
 */
function cellRow(cells, cell) {
  const { server, benchCase, runs, failure } = cell;
  const format = benchCase.metric === 'rate' ? perSecond : duration;
  const values = runs.map((run) => run[benchCase.metric] ?? NaN);
  return {
    Server: server.ours ? `**${server.name}**` : server.name,
    Median: failure ? '**failed**' : format(median(cell, benchCase.metric)),
    Range: failure ? '–' : `${format(Math.min(...values))} to ${format(Math.max(...values))}`,
    'To best peer': quantity(ratio(cell, bestPeer(cells, cell, server.group)), '×'),
    'To rmcp': quantity(ratio(cell, bestPeer(cells, cell, 'rust')), '×'),
    'CPU per request': duration(median(cell, 'cpuMicros')),
    'Peak memory': quantity(median(cell, 'peakBytes') / 1e6, ' MB'),
    'Generator busy': quantity(Math.round(median(cell, 'generatorLoad') * 100), '%'),
  };
}

/** @param {Cell} cell */
function failureSection({ server, benchCase, failure }) {
  return `## Failed: ${server.name} in ${benchCase.name}\n\n~~~\n${failure}\n~~~`;
}

/** @param {Record<string, string>[]} rows */
function table(rows) {
  const headings = Object.keys(rows[0]);
  const lines = [headings, headings.map(() => '---'), ...rows.map(Object.values)];
  return lines.map((line) => `| ${line.join(' | ')} |`).join('\n');
}

/**
 * @param {number} value
 * @param {string} unit
 */
function quantity(value, unit) {
  return Number.isNaN(value) ? '–' : digits.format(value) + unit;
}

/** @param {number} rate */
function perSecond(rate) {
  return quantity(rate, '/s');
}

/** @param {number} micros */
function duration(micros) {
  return micros < 1000 ? quantity(micros, ' µs') : quantity(micros / 1000, ' ms');
}

/**
 * @param {string} program
 * @param {...string} args
 */
function outputOf(program, ...args) {
  try {
    return execFileSync(program, args, { encoding: 'utf8' }).trim();
  } catch {
    return 'unknown'; // A source archive has no commit, and that should not cost the report.
  }
}
