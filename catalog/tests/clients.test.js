const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
const { PROBE, withProbe } = require('./support.js');

const NAME = 'test-example-probe';
const read = (file) => fs.readFileSync(file, 'utf8');

test('each client gets an entry that launches the server, and loses it again', async (t) => {
  const names = ['claude-desktop', 'claude-code', 'cursor', 'vscode'];
  const { ok, json } = await withProbe(t, ...names.map((name) => `--client=${name}`));
  const [{ clients }] = await json('list');
  const servers = () => clients.map((file) => Object.values(JSON.parse(read(file)))[0]);
  assert.equal(JSON.parse(read(clients[3])).servers[NAME].type, 'stdio');
  for (const { [NAME]: entry } of servers()) {
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(new StdioClientTransport({ ...entry, stderr: 'ignore' }));
    const { content } = await client.callTool({ name: 'version' }).finally(() => client.close());
    assert.equal(content[0].text, '1.0.0');
  }
  await ok('uninstall', PROBE);
  assert.deepEqual(servers(), [{}, {}, {}, {}]);
});

test('a config file keeps all that was in it', async (t) => {
  const { ok, fails, write, folder } = await withProbe(t);
  const install = ['install', PROBE, '--client=claude-code'];
  const file = path.join(folder, '.mcp.json');

  for (const empty of ['', ' \n', '// Nothing yet\n', '{"mcpServers":null}']) {
    write('.mcp.json', empty);
    await ok(...install);
    assert.ok(JSON.parse(read(file).replace('// Nothing yet', '')).mcpServers[NAME].command);
  }

  const refused = [
    ['{"mcpServers": {', /not valid JSON.*line 1/],
    ['[]', /does not hold a JSON object/],
    ['{"mcpServers":[]}', /no object/],
    ['{"mcpServers":{},"mcpServers":{}}', /twice/],
    [`{"mcpServers":{"${NAME}":{"command":"mine"}}}`, /another server called/],
    [Buffer.from('\ufeff{}', 'utf16le'), /not UTF-8/],
  ];
  for (const [content, message] of refused) {
    write('.mcp.json', content);
    await fails(2, message, ...install);
    assert.deepEqual(fs.readFileSync(file), Buffer.from(content));
  }

  const original = [
    '\ufeff// 我的设置',
    '{',
    '\t"big": 9007199254740993,',
    '\t"mcpServers": {',
    '\t\t/* mine */ "other": { "command": "x", }, // keep',
    '\t},',
    '}',
    '',
  ].join('\r\n');
  fs.rmSync(file);
  fs.symlinkSync('dotfiles/mcp.json', file);
  await fails(2, /link to a file that does not exist/, ...install);
  const real = write('dotfiles/mcp.json', original);
  fs.chmodSync(real, 0o444);
  await fails(2, /read-only/, ...install);
  fs.chmodSync(real, 0o660);
  await ok(...install);
  const edited = read(real);
  assert.ok(edited.includes(NAME));
  assert.doesNotMatch(edited, /[^\r]\n/);
  await ok(...install);
  assert.equal(read(real), edited);
  await ok('uninstall', PROBE);
  assert.equal(read(real), original);
  assert.ok(fs.lstatSync(file).isSymbolicLink());
  assert.equal(fs.statSync(real).mode & 0o777, 0o660);
});
