// Answers `echo` on stdio with no SDK and no checks: what Node itself costs to start and to run.
const { readSync, writeSync } = require('node:fs');

/** @param {string} line */
function answer(line) {
  const { id, params } = JSON.parse(line);
  const content = [{ type: 'text', text: params.arguments.message }];
  return `${JSON.stringify({ jsonrpc: '2.0', id, result: { content } })}\n`;
}

const buffer = Buffer.alloc(1 << 16);
let unfinished = '';
for (let count = readSync(0, buffer); count > 0; count = readSync(0, buffer)) {
  const lines = (unfinished + buffer.toString('latin1', 0, count)).split('\n');
  unfinished = lines.pop() ?? '';
  writeSync(1, lines.map(answer).join(''), null, 'latin1');
}
