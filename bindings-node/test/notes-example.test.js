const assert = require('node:assert/strict');
const { mkdtempSync, readdirSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { Client, StreamableHTTPClientTransport } = require('@modelcontextprotocol/client');
const { launch } = require('./support.js');

const SERVER = path.join(__dirname, '..', '..', 'examples', 'notes', 'server.js');

test('the notes server keeps, finds, reads, summarizes and deletes notes', {
  timeout: 60_000,
}, async (t) => {
  const folder = mkdtempSync(path.join(tmpdir(), 'notes-'));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(path.join(folder, 'from notepad.md'), '\uFEFF# Shopping\r\n\r\nGreen tea\r\n');
  const server = launch(t, [SERVER, '--http', '--port', '0', '--folder', folder]);
  const [url] = (await server.line()).match(/http:\S+/);

  const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode: 'auto' } };
  const client = new Client({ name: 'test', version: '1' }, options);
  let sure = false;
  client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { sure } }));
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  t.after(() => client.close());
  const call = (name, args) => client.callTool({ name, arguments: args });

  const first = await call('add_note', { title: '../绿茶 Tea', body: 'Steep green leaves' });
  const second = await call('add_note', { title: '../绿茶 Tea', body: 'Another' });
  assert.deepEqual(
    [first.structuredContent.id, second.structuredContent.id],
    ['绿茶-tea', '绿茶-tea-2'],
  );

  const { notes } = (await call('search_notes', { query: 'TEA green' })).structuredContent;
  assert.deepEqual(
    notes.map(({ title }) => title),
    ['Shopping', '../绿茶 Tea'],
  );
  assert.match((await client.readResource({ uri: notes[1].uri })).contents[0].text, /Steep/);
  await assert.rejects(client.readResource({ uri: 'notes://none' }), /not found/);

  const ref = { type: 'ref/prompt', name: 'summarize' };
  const { completion } = await client.complete({ ref, argument: { name: 'id', value: 'from' } });
  const { messages } = await client.getPrompt({
    name: 'summarize',
    arguments: { id: completion.values[0] },
  });
  assert.match(messages[0].content.text, /Green tea/);

  assert.equal((await call('delete_note', { id: '绿茶-tea' })).isError, true);
  assert.equal(readdirSync(folder).length, 3);
  sure = true;
  await call('delete_note', { id: '绿茶-tea' });
  assert.deepEqual(readdirSync(folder).sort(), ['from notepad.md', '绿茶-tea-2.md']);
});
