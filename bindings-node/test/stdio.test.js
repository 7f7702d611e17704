// The stdio process: its streams, its errors and its end.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { describe, test } = require('node:test');
const { DRIVERS, FIXTURE, callTool, launch, request, textOf } = require('./support.js');

for (const [driver, env] of Object.entries(DRIVERS)) {
  describe(`${driver} driver`, { timeout: 120_000 }, () => {
    const start = (t, options = {}, more = {}) =>
      launch(t, [FIXTURE, JSON.stringify(options)], { env, ...more });

    test('each fault gets its error, and the next request is answered', async (t) => {
      const server = start(t);
      const after = async (message) => {
        server.send(message);
        const answer = await server.receive();
        server.send(callTool(2, 'echo', { text: 'alive' }));
        assert.equal(textOf((await server.receive()).result), 'alive');
        return answer;
      };
      assert.equal((await after('{"jsonrpc":')).error.code, -32700);
      assert.equal((await after(callTool(1, 'add', {}))).result.isError, true);
      assert.equal((await after(callTool(1, 'none'))).error.code, -32602);
      const oversized = await after(callTool(1, 'echo', { text: 'x'.repeat(10 << 20) }));
      assert.match(oversized.error.message, /maxMessageSize \(10485760 bytes\)/);
      const [reference] = textOf((await after(callTool(1, 'throw'))).result).match(/reference \w+/);
      await server.logged(new RegExp(`${reference}.*swordfish.*fixtures`, 's'));
    });

    test('what a handler prints goes to stderr, at exit too', async (t) => {
      const server = start(t);
      server.send(callTool(1, 'print', { withChild: driver === 'native' }));
      server.send(request(2, 'ping'));
      server.child.stdin.end();
      const ids = [await server.receive(), await server.receive()].map(({ id }) => id);
      assert.deepEqual([ids.sort(), await server.line()], [[1, 2], undefined]);
      await server.logged(/a line\nno newline.*at exit/s);
      if (driver === 'native') await server.logged(/child read 0/);
    });

    test('calls before the end of input are answered, and then it exits', async (t) => {
      const server = start(t);
      for (let id = 0; id < 5; id++) server.send(callTool(id, 'wait', { ms: 50 }));
      server.child.stdin.end();
      for (let id = 0; id < 5; id++)
        assert.equal(textOf((await server.receive()).result), 'waited');
      assert.equal(await server.exited, 0);
    });

    test('a call that outlasts the grace period is cancelled, and hooks finish', async (t) => {
      const server = start(t, { limits: { shutdownGraceMs: 100 } });
      server.send(callTool(1, 'wait'));
      server.child.stdin.end();
      assert.equal(await server.exited, 0);
      await server.logged(/aborted: The connection ended.*disconnected: stream/s);
    });

    test('with exitOnClose off, the program goes on', async (t) => {
      const server = start(t, { exitOnClose: false });
      server.child.stdin.end();
      await server.logged(/disconnected/);
      server.child.kill('SIGHUP');
      assert.equal(await server.exited, 'SIGHUP');
    });

    test('a closed stdout is a quiet exit', async (t) => {
      const server = start(t);
      server.child.stdout.destroy();
      server.send(request(1, 'ping'));
      assert.equal(await server.exited, 0);
      assert.equal(await server.logged(/disconnected/), 'disconnected: stream\n');
    });

    test('files work as pipes do', async (t) => {
      const folder = mkdtempSync(path.join(tmpdir(), 'mcp-'));
      t.after(() => rmSync(folder, { recursive: true }));
      const [input, output] = ['input', 'output'].map((name) => path.join(folder, name));
      const calls = Array.from({ length: 5000 }, (_, id) =>
        JSON.stringify(callTool(id, 'add', { a: id })),
      );
      writeFileSync(input, `\uFEFF${calls.join('\r\n')}`);
      const server = start(t, {}, { stdio: [openSync(input), openSync(output, 'w'), 'pipe'] });
      assert.equal(await server.exited, 0);
      const answers = readFileSync(output, 'utf8').trimEnd().split('\n').map(JSON.parse);
      assert.equal(answers.length, calls.length);
      assert.ok(answers.every(({ id, result }) => result.structuredContent.sum === id + 1));
    });

    test('a client that reads late loses nothing', async (t) => {
      const server = start(t);
      server.send(callTool(0, 'echo', { text: 'x', times: 5 << 20 }));
      await once(server.child.stdout, 'readable');
      const padding = 'y'.repeat(1000);
      for (let id = 1; id <= 2000; id++) server.send(callTool(id, 'echo', { text: padding }));
      server.child.stdin.end();
      for (let id = 0; id <= 2000; id++) assert.equal((await server.receive()).id, id);
      assert.equal(await server.exited, 0);
    });
  });
}
