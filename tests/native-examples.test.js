/** The C and Rust examples, with an official client of each era. The C ones run under valgrind. */
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { createSocket } = require('node:dgram');
const { once } = require('node:events');
const { readdirSync } = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
const { built, connect, connectHttp, ERAS, start, text } = require('./support/native.js');
const { locate, needs } = require('./support/needs.js');

const VALGRIND = [
  'valgrind',
  '--quiet',
  '--leak-check=full',
  '--error-exitcode=99',
  `--suppressions=${path.join(__dirname, '../ffi/package/valgrind.supp')}`,
];

const c = (name) => [...(locate('valgrind') ? VALGRIND : []), built(`c/${name}`)];
// `cargo test` builds these.
const rust = (name) => [built(`debug/examples/${name}`)];
const threadsOf = (child) => readdirSync(`/proc/${child.pid}/task`).length;

test('the C API behaves', () => {
  assert.equal(execFileSync(built('c/api-test'), { encoding: 'utf8' }), 'passed\n');
});

test('the C API is clean under valgrind', needs('valgrind'), () => {
  const [program, ...args] = c('api-test');
  assert.equal(execFileSync(program, args, { encoding: 'utf8' }), 'passed\n');
});

for (const era of ERAS) {
  test(`C with the blocking driver, ${era}`, async (t) => {
    const { client, ended } = await connect(t, era, c('blocking'));
    const shout = (args) => client.callTool({ name: 'shout', arguments: args });
    assert.equal(text(await shout({ words: 'né "x"\n' })), 'Né "X"\n');
    assert.match(text(await shout({})), /words/);
    await client.close();
    assert.deepEqual(await ended, { status: 0, stderr: 'Shouting 8 bytes\n' });
  });

  test(`C on its own poll() loop, ${era}`, needs('linux'), async (t) => {
    const actions = ['decline', 'accept'];
    const answer = () => ({ action: actions.shift(), content: {} });
    const { client, child, ended } = await connect(t, era, c('poll'), answer);
    const results = [];
    for (const name of ['count', 'reset', 'count', 'reset', 'count']) {
      results.push(text(await client.callTool({ name })));
    }
    assert.deepEqual(results, [
      '{"count":1}',
      'Not confirmed',
      '{"count":2}',
      'Reset',
      '{"count":1}',
    ]);
    assert.equal(threadsOf(child), 1);
    await client.close();
    assert.deepEqual(await ended, { status: 0, stderr: '' });
  });

  test(`C inside libuv, ${era}`, needs('libuv', 'linux'), async (t) => {
    const { client, child, ended } = await connectHttp(t, era, c('libuv'));
    const nap = (ms, options) => client.callTool({ name: 'nap', arguments: { ms } }, options);
    assert.equal(text(await nap(5)), 'Awake');

    const cancelled = once(child.stderr, 'data');
    const controller = new AbortController();
    const onprogress = () => controller.abort();
    await assert.rejects(nap(3_600_000, { signal: controller.signal, onprogress }));
    await cancelled;
    assert.equal(threadsOf(child), 1);
    child.kill('SIGTERM');
    assert.deepEqual(await ended, { status: 0, stderr: 'A nap was cancelled\n' });
  });

  test(`Rust with the blocking driver, ${era}`, async (t) => {
    const choices = [false, true];
    const answer = () => ({ action: 'accept', content: { sure: choices.shift() } });
    const { client, ended } = await connect(t, era, rust('blocking'), answer);
    const add = async () =>
      (await client.callTool({ name: 'add', arguments: { text: 'x' } })).structuredContent;
    assert.equal((await client.listTools()).tools.length, 2);
    assert.deepEqual(await add(), { notes: 1 });
    assert.equal(text(await client.callTool({ name: 'purge' })), 'Not confirmed');
    assert.deepEqual(await add(), { notes: 2 });
    assert.equal(text(await client.callTool({ name: 'purge' })), 'Deleted');
    assert.deepEqual(await add(), { notes: 1 });
    await client.close();
    assert.deepEqual(await ended, { status: 0, stderr: '' });
  });

  test(`Rust on its own mio loop, ${era}`, needs('linux'), async (t) => {
    const { client, child, ended, nextLine } = await connectHttp(t, era, rust('mio'));
    const { hostname, port } = new URL(await nextLine());
    const sensor = createSocket('udp4');
    t.after(() => sensor.close());
    const onprogress = () => sensor.send('21.5', Number(port), hostname);
    assert.equal(text(await client.callTool({ name: 'next_reading' }, { onprogress })), '21.5');
    assert.equal(threadsOf(child), 1);
    await client.callTool({ name: 'quit' });
    assert.deepEqual(await ended, { status: 0, stderr: '' });
  });
}

test('the 1.x client takes derived schemas without a warning', async (t) => {
  const warn = t.mock.method(console, 'warn');
  const client = new Client({ name: 'test', version: '1.0.0' });
  await client.connect(new StdioClientTransport({ command: rust('blocking')[0] }));
  t.after(() => client.close());
  assert.deepEqual((await client.listTools()).tools[0].outputSchema.required, ['notes']);
  const added = await client.callTool({ name: 'add', arguments: { text: 'x' } });
  assert.deepEqual([added.structuredContent, warn.mock.callCount()], [{ notes: 1 }, 0]);
});

test('a C host outlives a client that closes its output', async (t) => {
  const { child, ended } = start(t, c('blocking'));
  child.stdout.destroy();
  child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
  assert.deepEqual(await ended, { status: 0, stderr: '' });
});

for (const [language, command] of [
  ['C', c('blocking')],
  ['Rust', rust('blocking')],
]) {
  for (const signal of ['SIGINT', 'SIGTERM']) {
    test(`${signal} stops the blocking driver in ${language}`, async (t) => {
      const { child, ended } = await connect(t, 'legacy', command);
      child.kill(signal);
      assert.deepEqual(await ended, { status: 0, stderr: '' });
    });
  }
}
