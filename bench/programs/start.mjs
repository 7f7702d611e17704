// Times a command from its start to its exit: `start.mjs COMMAND... SIZE WARMUP SECONDS`.
import { execFileSync } from 'node:child_process';

const [program, ...args] = process.argv.slice(2, -3);
const [warmup, seconds] = process.argv.slice(-2).map(Number);

/** @param {number} duration In seconds. */
function medianFor(duration) {
  const end = performance.now() + duration * 1000;
  const times = [];
  do {
    const started = performance.now();
    execFileSync(program, args);
    times.push(performance.now() - started);
  } while (performance.now() < end);
  return times.sort((a, b) => a - b)[times.length >> 1];
}

medianFor(warmup);
console.log(JSON.stringify({ latencyMicros: medianFor(seconds) * 1000 }));
