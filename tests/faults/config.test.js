/** `mcp-sdk serve`, on a config as editors and people save it. */
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { newUser } = require('../../catalog/tests/support.js');

const CONFIG = JSON.stringify({ format: 1, name: 'café' }, null, '\t');

test('a byte order mark and CRLF change nothing', async (t) => {
  const { ok, write } = newUser(t);
  assert.equal(await ok('serve', write('a.json', `\ufeff${CONFIG.replaceAll('\n', '\r\n')}`)), '');
});

test('what is not JSON in UTF-8 is refused with its place or its remedy', async (t) => {
  const { fails, write } = newUser(t);
  for (const [content, message] of [
    [CONFIG.replace('é"', 'é",'), /not JSON: .* at line 4 column 1\n$/],
    [CONFIG.replace('\t"name', '\t// mine\n\t"name'), /not JSON: .* at line 3 column 2\n$/],
    ['', /not JSON: EOF/],
    [Buffer.from(CONFIG, 'latin1'), /Save it as UTF-8/],
  ]) {
    await fails(2, message, 'serve', write('a.json', content));
  }
});
