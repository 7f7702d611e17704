// Servers as child processes.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { realpathSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { test } = require('node:test');
const { Client } = require('@chainlesschain/mcp-sdk');
const { batchLine } = require('../lib/client/windows.js');
const { connect, recorder } = require('./fixtures/client/support.js');
const { launch } = require('./support.js');

const PLAIN = require.resolve('./fixtures/client/plain.js');
const LEGACY = { protocolVersion: '2025-06-18' };
const timeout = 30_000;

const plain = (habit, more) => ({ command: process.execPath, args: [PLAIN, habit], ...more });

test('a child gets its own env and cwd, and none of our secrets', async (t) => {
  process.env.CLIENT_TEST_SECRET = 'secret';
  const cwd = realpathSync(tmpdir());
  const client = await connect(t, plain('', { env: { GIVEN: 'yes' }, cwd }), LEGACY);
  const seen = await client.request('describe');
  assert.deepEqual(
    [seen.cwd, seen.env.GIVEN, seen.env.PATH, seen.env.CLIENT_TEST_SECRET],
    [cwd, 'yes', process.env.PATH, undefined],
  );
  await client.close();
  assert.throws(() => process.kill(seen.pids[0], 0), { code: 'ESRCH' });
});

test('a server that ignores the probe, or exits on it, is legacy', { timeout }, async (t) => {
  for (const [habit, probeTimeoutMs] of [
    ['deaf', 50],
    ['strict', timeout],
  ]) {
    const client = await connect(t, plain(habit), { probeTimeoutMs });
    assert.equal(client.protocolVersion, '2025-06-18');
  }
});

test('a line that is no message is reported and skipped', async (t) => {
  const onError = recorder();
  await connect(t, plain('chatty'), { ...LEGACY, onError });
  assert.match((await onError.next())[0].message, /not JSON-RPC: "Server started"/);
});

test('a crash fails the open requests with its exit code', async (t) => {
  const client = await connect(t, plain(''), LEGACY);
  await assert.rejects(client.request('crash'), { message: 'The server exited with code 3' });
});

test('a command that does not exist is named', async () => {
  await assert.rejects(Client.connect({ command: './no-such-server' }), {
    kind: 'connection',
    message: /Cannot start \.\/no-such-server: .*ENOENT/,
  });
});

// In these two the server and its own child share our pipe, which ends once both have gone.
test('close() ends the input, then sends SIGTERM, then SIGKILL', { timeout }, async (t) => {
  const parent = launchParent(t, 'await client.close()');
  await once(parent.child, 'close');
  assert.equal(await parent.logged(/SIGTERM/), 'end of input\nSIGTERM\n');
  assert.equal(await parent.exited, 0);
});

test('a client that is killed leaves no orphan', { timeout }, async (t) => {
  const parent = launchParent(t, "process.kill(process.pid, 'SIGKILL')");
  await once(parent.child, 'close');
  assert.equal(await parent.logged(/SIGTERM/), 'end of input\nSIGTERM\n');
});

function launchParent(t, ending) {
  const script = `import { Client } from '@chainlesschain/mcp-sdk';
    const client = await Client.connect(...${JSON.stringify([plain('stubborn'), LEGACY])});
    ${ending}`;
  const parent = launch(t, ['--input-type=module', '-e', script], { cwd: __dirname });
  parent.child.stdout.resume();
  return parent;
}

test('the words of a Windows batch command are quoted', () => {
  assert.equal(
    batchLine(['C:\\a b\\npx.cmd', 'x&y', 'say "hi"', 'dir\\', '%PATH%', '']),
    '""C:\\a b\\npx.cmd" "x&y" "say ""hi""" "dir\\\\" "%%cd:~,%PATH%%cd:~,%" """',
  );
  assert.throws(() => batchLine(['a\nb']), /line break/);
});
