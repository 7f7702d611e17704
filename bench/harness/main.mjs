// The command line of bench/run.
import { parseArgs } from 'node:util';
import { cases } from './cases.mjs';
import { deployments } from './deployments.mjs';
import { measure } from './measure.mjs';
import { report } from './report.mjs';
import { servers } from './servers.mjs';

const everyServer = [...servers, ...deployments];

const usage = `usage: bench/run [--cases A,B] [--servers A,B] [--repeats N] [--seconds S] [--warmup S]
cases:   ${cases.map(({ name }) => name).join(', ')}
servers: ${everyServer.map(({ name }) => name).join(', ')}`;

const options = readOptions();
const cells = await measure(options.cases, options.servers, options);
if (cells.length === 0) exitWithUsage('None of those servers serves any of those cases');
console.log(report(cells, options));
if (cells.some(({ failure }) => failure)) process.exitCode = 1;

function readOptions() {
  try {
    const { values } = parseArgs({
      options: {
        cases: { type: 'string' },
        servers: { type: 'string' },
        repeats: { type: 'string', default: '3' },
        seconds: { type: 'string', default: '1' },
        warmup: { type: 'string', default: '1' },
      },
    });
    if (!/^[1-9]\d*$/.test(values.repeats)) throw new Error('--repeats takes a count from 1');
    if (!(Number(values.warmup) >= 0)) throw new Error('--warmup takes seconds');
    return {
      ...values,
      cases: select(cases, values.cases),
      servers: select(everyServer, values.servers),
      repeats: Number(values.repeats),
      warmup: Number(values.warmup),
    };
  } catch (error) {
    return exitWithUsage(/** @type {Error} */ (error).message);
  }
}

/**
 * @template {{ name: string }} Row
 * @param {Row[]} rows
 * @param {string | undefined} names Separated by commas; all the rows if absent.
 */
function select(rows, names) {
  if (names === undefined) return rows;
  return names.split(',').map((name) => {
    const row = rows.find((candidate) => candidate.name === name);
    if (!row) throw new Error(`Unknown name '${name}'`);
    return row;
  });
}

/**
 * @param {string} problem
 * @returns {never}
 */
function exitWithUsage(problem) {
  console.error(`${problem}\n${usage}`);
  process.exit(2);
}
