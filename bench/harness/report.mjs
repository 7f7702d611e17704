// The Markdown report.
import { execFileSync } from 'node:child_process';
import os from 'node:os';
import { costs } from './cases.mjs';
import { clusterCases, STATELESS_TARGET } from './cluster.mjs';
import { STREAM_BYTES_TARGET } from './features.mjs';
import { isMain, JIT_WARMUP_FACTOR, median } from './measure.mjs';
import { bestPeer, judge, ratio } from './targets.mjs';

/**
 * @import { Case } from './cases.mjs'
 * @import { Cell, Timing } from './measure.mjs'
 * @import { Server } from './servers.mjs'
 * @import { Verdict } from './targets.mjs'
 * @typedef {Record<string, string>} Row
 */

const digits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

/**
 * @param {Cell[]} cells
 * @param {Timing} timing
 */
export function report(cells, timing) {
  /** @type {(benchCase: Case, row: (cells: Cell[], cell: Cell) => Row) => Row[]} */
  const rowsOf = (benchCase, row) =>
    cells.filter((cell) => cell.benchCase === benchCase).map((cell) => row(cells, cell));
  return [
    '# Benchmark',
    setup(cells, timing),
    ...section('Summary: figure, ratio to the best peer (target)', summaryRows(cells)),
    ...section('Costs of auth, TLS, middleware and mounting', rowsOf(costs, costRow)),
    ...section('Features, and growth at ten times the size', featureRows(cells)),
    ...section('Idle streams', idleRows(cells)),
    ...section(
      'Cluster',
      clusterCases.flatMap((benchCase) => rowsOf(benchCase, clusterRow)),
    ),
    ...casesOf(cells)
      .filter((benchCase) => isMain(benchCase) || benchCase === costs)
      .flatMap((benchCase) => section(benchCase.title, rowsOf(benchCase, detailRow))),
    ...cells.filter(({ failure }) => failure).map(failureSection),
  ].join('\n\n');
}

/**
 * @param {Cell[]} cells
 * @param {Timing} timing
 */
function setup(cells, { repeats, warmup, seconds }) {
  const servers = [...new Set(cells.map(({ server }) => server))];
  const peers = [...new Set(servers.flatMap(({ version }) => version?.() ?? []))];
  const memory = quantity(os.totalmem() / 2 ** 30, ' GiB');
  return [
    `- Machine: ${os.availableParallelism()} × ${os.cpus()[0].model}, ${memory}`,
    `- System: ${os.type()} ${os.release()}, Node ${process.version}, ${outputOf('rustc', '-V')}`,
    `- Commit: ${outputOf('git', 'describe', '--always', '--dirty')}`,
    `- Peers: ${peers.join(', ') || 'none'}`,
    `- Medians of ${repeats} × ${seconds} s, each in a new process after ${warmup} s of warm-up (${quantity(warmup * JIT_WARMUP_FACTOR, ' s')} on Node)`,
  ].join('\n');
}

/**
 * A row for each case and a column for each of our servers, then the worst case for memory.
 * @param {Cell[]} cells
 */
function summaryRows(cells) {
  const ours = cells.filter(({ server, benchCase }) => server.ours && isMain(benchCase));

  /** @type {(title: string, describe: (own: Cell[]) => string | undefined) => Row} */
  const row = (title, describe) => {
    const columns = [...new Set(ours.map(({ server }) => server))].map((server) => [
      server.name,
      describe(ours.filter((cell) => cell.server === server)) ?? '–',
    ]);
    return { Case: title, ...Object.fromEntries(columns) };
  };

  const speeds = casesOf(ours).map((benchCase) =>
    row(benchCase.title, (own) => {
      const cell = own.find((cell) => cell.benchCase === benchCase);
      if (!cell) return undefined;
      const verdicts = judge(cells, cell).filter(({ figure }) => figure === benchCase.metric);
      return [headline(cell), ...verdicts.map(verdictText)].join(', ');
    }),
  );
  const memory = row('Peak memory, in the case nearest the peer', (own) => {
    const [worst] = own
      .flatMap((cell) => judge(cells, cell))
      .filter(({ figure, ratio }) => figure === 'peakBytes' && !Number.isNaN(ratio))
      .sort((a, b) => b.ratio - a.ratio);
    return worst && `${peakMemory(worst.cell)}, ${verdictText(worst)}`;
  });
  return ours.length > 0 ? [...speeds, memory] : [];
}

/**
 * @param {Cell[]} cells
 * @param {Cell} cell
 */
function costRow(cells, cell) {
  const { server } = cell;
  const plain = baselineOf(cells, cell);
  const bare = bestPeer(cells, cell, `bare-${server.group}`);
  const added = plain ? median(cell, 'cpuMicros') - median(plain, 'cpuMicros') : NaN;
  return {
    Server: nameOf(server),
    Median: headline(cell),
    'To plain': quantity(ratio(cell, plain), '×'),
    'CPU per request': duration(median(cell, 'cpuMicros')),
    'Added CPU': duration(added),
    'To the bare framework': quantity(ratio(cell, bare), '×'),
    'To the official SDK': (server.ours && judge(cells, cell).map(verdictText).join(', ')) || '–',
  };
}

/**
 * @param {Cell[]} cells
 * @param {Cell} cell
 */
function clusterRow(cells, cell) {
  const baseline = baselineOf(cells, cell);
  const share = ratio(cell, baseline);
  const isMissed = cell.benchCase.name === 'cluster' && share < STATELESS_TARGET;
  return {
    Case: cell.benchCase.title,
    Server: cell.server.name,
    Median: headline(cell),
    'CPU per request': duration(median(cell, 'cpuMicros')),
    Ratio: baseline ? marked(`${quantity(share, '×')} ${baseline.server.name}`, isMissed) : '–',
  };
}

/**
 * @param {Cell[]} cells
 * @param {Cell} cell
 */
function baselineOf(cells, { server, benchCase }) {
  return cells.find((it) => it.benchCase === benchCase && it.server.name === server.baseline);
}

/**
 * A row for each of ours in each case, beside its peers.
 * @param {Cell[]} cells
 */
function featureRows(cells) {
  const ours = cells.filter(({ server, benchCase }) => server.ours && benchCase.size);
  return ours.map((cell) => {
    const { server, benchCase } = cell;
    const peers = cells
      .filter((other) => other.benchCase === benchCase)
      .filter((other) => !other.server.ours && other.server.group === server.group);
    const small = ours.find((it) => it.server === server && it.benchCase.name === benchCase.name);
    const growth =
      small === cell ? NaN : ratio(cell, small) ** (benchCase.metric === 'rate' ? -1 : 1);
    return {
      Case: benchCase.title,
      Server: server.name,
      Figure: headline(cell),
      Peers: peers.map((peer) => `${peer.server.name} ${headline(peer)}`).join(', ') || '–',
      'To best peer': peers.length > 0 ? judge(cells, cell).map(verdictText).join(', ') : '–',
      'Cost, to a tenth of the size (≤ 10×)': marked(quantity(growth, '×'), growth > 10),
    };
  });
}

/** @param {Cell[]} cells */
function idleRows(cells) {
  const measured = cells.filter((cell) => !Number.isNaN(median(cell, 'streamBytes')));
  const idle = measured.filter(({ benchCase }) => benchCase === measured.at(-1)?.benchCase);
  return idle.map((cell) => {
    const [bytes, load] = [median(cell, 'streamBytes'), median(cell, 'idleLoad')];
    const isOurs = cell.server.ours === true;
    return {
      Server: nameOf(cell.server),
      Streams: quantity(cell.benchCase.size ?? NaN, ''),
      'Memory each (≤ 4 KiB)': marked(
        quantity(bytes / 1024, ' KiB'),
        isOurs && bytes > STREAM_BYTES_TARGET,
      ),
      'CPU while silent (none)': marked(quantity(Math.round(load * 100), '%'), isOurs && load > 0),
    };
  });
}

/**
 * @param {string} text
 * @param {boolean} isMissed
 */
function marked(text, isMissed) {
  return isMissed ? `**missed: ${text}**` : text;
}

/** @param {Verdict} verdict */
function verdictText({ peer, figure, ratio, target, met }) {
  const goal = `(${figure === 'rate' ? '≥' : '≤'} ${quantity(target, '×')})`;
  if (!peer || Number.isNaN(ratio)) return `no ratio ${goal}`;
  return marked(`${quantity(ratio, '×')} ${peer.server.name} ${goal}`, !met);
}

/**
 * @param {Cell[]} cells
 * @param {Cell} cell
 */
function detailRow(cells, cell) {
  const { server, benchCase, runs, failure } = cell;
  const format = formatOf(benchCase);
  const values = runs.map((run) => run[benchCase.metric] ?? NaN);
  return {
    Server: nameOf(server),
    Median: headline(cell),
    Range: failure ? '–' : `${format(Math.min(...values))} to ${format(Math.max(...values))}`,
    'To best peer': quantity(ratio(cell, bestPeer(cells, cell, server.group)), '×'),
    'To rmcp': quantity(ratio(cell, bestPeer(cells, cell, 'rust')), '×'),
    'CPU per request': duration(median(cell, 'cpuMicros')),
    'Peak memory': peakMemory(cell),
    'Generator busy': quantity(Math.round(median(cell, 'generatorLoad') * 100), '%'),
  };
}

/** @param {Cell} cell */
function failureSection({ server, benchCase, failure }) {
  return `## Failed: ${server.name} in ${benchCase.name}\n\n~~~\n${failure}\n~~~`;
}

/** @param {Cell[]} cells */
function casesOf(cells) {
  return [...new Set(cells.map(({ benchCase }) => benchCase))];
}

/** @param {Server} server */
function nameOf({ name, ours }) {
  return ours ? `**${name}**` : name;
}

/** @param {Cell} cell */
function headline(cell) {
  const { benchCase, failure } = cell;
  return failure ? '**failed**' : formatOf(benchCase)(median(cell, benchCase.metric));
}

/** @param {Cell} cell */
function peakMemory(cell) {
  return quantity(median(cell, 'peakBytes') / 1e6, ' MB');
}

/** @param {Case} benchCase */
function formatOf({ metric }) {
  return metric === 'rate' ? perSecond : duration;
}

/**
 * A heading and its table, or nothing if there are no rows.
 * @param {string} title
 * @param {Row[]} rows
 */
function section(title, rows) {
  if (rows.length === 0) return [];
  const headings = Object.keys(rows[0]);
  const lines = [headings, headings.map(() => '---'), ...rows.map(Object.values)];
  return [`## ${title}`, lines.map((line) => `| ${line.join(' | ')} |`).join('\n')];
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
