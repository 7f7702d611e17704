// The command line of bench/run.
import { parseArgs } from 'node:util';
import { cases } from './cases.mjs';
import { clusterCases, clusterServers, hasRedis } from './cluster.mjs';
import { deployments } from './deployments.mjs';
import { featureCases } from './features.mjs';
import { measure } from './measure.mjs';
import { report } from './report.mjs';
import { servers } from './servers.mjs';

const everyCase = [...cases, ...featureCases, ...(hasRedis ? clusterCases : [])];
const everyServer = [...servers, ...deployments, ...clusterServers];

const usage = `usage: bench/run [--cases A,B] [--servers A,B] [--repeats N] [--seconds S] [--warmup S]
cases:   ${[...new Set(everyCase.map(({ name }) => name))].join(', ')}
servers: ${everyServer.map(({ name }) => name).join(', ')}`;

const options = readOptions();
const cells = await measure(options.cases, options.servers, options);
if (cells.length === 0) exitWithUsage('None of those servers serves any of those cases');
console.log(report(cells, options));
if (!hasRedis) console.log('\nThe cluster cases were left out: redis-server is not on the PATH.');
if (cells.some(({ failure }) => failure)) process.exitCode = 1;

function readOptions() {
  try {
    const { values } = parseArgs({
      options: {
        cases: { type: 'string' },
        servers: { type: 'string' },
        repeats: { type: 'string', default: '3' },
        seconds: { type: 'string', default: '0.5' },
        warmup: { type: 'string', default: '1' },
      },
    });
    if (!/^[1-9]\d*$/.test(values.repeats)) throw new Error('--repeats takes a count from 1');
    if (!(Number(values.warmup) >= 0)) throw new Error('--warmup takes seconds');
    return {
      ...values,
      cases: select(everyCase, values.cases),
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
  return names.split(',').flatMap((name) => {
    const named = rows.filter((row) => row.name === name);
    if (named.length === 0) throw new Error(`Unknown name '${name}'`);
    return named;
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
