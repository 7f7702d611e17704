// The HTTP drivers, down to the bytes.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const net = require('node:net');
const { text: readAll } = require('node:stream/consumers');
const { describe, test } = require('node:test');
const {
  DRIVERS,
  FIXTURE,
  callTool,
  launch,
  launchHttp,
  post,
  request,
  textOf,
} = require('./support.js');

const PING = JSON.stringify(request(1, 'ping'));
const HEAD =
  'POST /mcp/v1/message HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n';
const framed = (body, head = HEAD) =>
  `${head}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
const statuses = (text) =>
  Array.from(text.matchAll(/HTTP\/1\.1 (\d+)/g), ([, status]) => Number(status));

function connect(t, url) {
  const socket = net.connect({ host: '127.0.0.1', port: new URL(url).port, allowHalfOpen: true });
  t.after(() => socket.destroy());
  return socket;
}

/** Sends bytes, closes our half, and gives all that comes back. */
const converse = (t, url, bytes) => readAll(connect(t, url).end(bytes));

for (const [driver, env] of Object.entries(DRIVERS)) {
  describe(`${driver} driver`, { timeout: 120_000 }, () => {
    test('each fault gets its error, and the next request is answered', async (t) => {
      const { url } = await launchHttp(t, env);
      for (const [body, headers, status, cause] of [
        ['{"jsonrpc":', {}, 400, /-32700/],
        [callTool(1, 'add', {}), {}, 200, /required.*"isError":true/],
        [callTool(1, 'none'), {}, 200, /-32602/],
        [callTool(1, 'throw'), {}, 200, /Internal error \(reference/],
        [callTool(1, 'echo', { text: 'x'.repeat(10 << 20) }), {}, 413, /maxMessageSize/],
        [PING, { origin: 'https://example.com' }, 403, /cors.origins/],
        [PING, { 'content-type': 'text/plain' }, 415, /application\/json/],
      ]) {
        const response = await post(`${url}/v1/message`, body, headers);
        assert.equal(response.status, status);
        assert.match(await response.text(), cause);
        assert.deepEqual((await (await post(`${url}/v1/message`, PING)).json()).result, {});
      }
    });

    test('a disconnection cancels the call, streaming or not', async (t) => {
      for (const _meta of [{}, { progressToken: 1 }]) {
        const server = await launchHttp(t, env);
        const body = JSON.stringify(request(1, 'tools/call', { name: 'wait', _meta }));
        const socket = connect(t, server.url);
        socket.resume().write(framed(body, `${HEAD}Accept: text/event-stream\r\n`));
        await server.logged(/waiting/);
        if (_meta.progressToken && socket.bytesRead === 0) await once(socket, 'data');
        socket.destroy();
        await server.logged(/aborted: The client disconnected/);
      }
    });

    for (const signal of ['SIGTERM', 'SIGUSR2']) {
      const cause = signal === 'SIGTERM' ? signal : 'stop()';
      test(`on ${cause} calls drain, streams end and the process exits`, async (t) => {
        const server = await launchHttp(t, env);
        const stream = await fetch(`${server.url}/v1/sse`);
        const call = post(`${server.url}/v1/message`, callTool(1, 'wait', { ms: 300 }));
        await server.logged(/waiting/);
        server.child.kill(signal);
        assert.equal(textOf((await (await call).json()).result), 'waited');
        assert.match(await stream.text(), /^event: endpoint/);
        assert.equal(await server.exited, 0);
        await server.logged(/disconnected: sse/);
      });
    }

    test('a port that is taken is named', async (t) => {
      const port = Number(new URL((await launchHttp(t, env)).url).port);
      const second = launch(t, [FIXTURE, JSON.stringify({ transport: 'http', port })], { env });
      assert.equal(await second.exited, 1);
      await second.logged(new RegExp(`${port}`));
    });
  });
}

describe('HTTP/1.1 framing', { timeout: 120_000 }, () => {
  test('pipelined, chunked and HTTP/1.0 requests are answered in order, after a half-close', async (t) => {
    const { url } = await launchHttp(t, DRIVERS.native);
    const slow = framed(JSON.stringify(callTool(7, 'wait', { ms: 100 })));
    const chunks = Array.from(PING, (character) => `1\r\n${character}\r\n`).join('');
    const chunked = `${HEAD}Transfer-Encoding: chunked\r\n\r\n${chunks}0\r\n\r\n`;
    const probe = 'HEAD /mcp/v1/health HTTP/1.1\r\nHost: localhost\r\n\r\n';
    const text = await converse(
      t,
      url,
      slow + chunked + probe + framed(PING, HEAD.replace('1.1', '1.0')),
    );
    assert.deepEqual(statuses(text), [200, 200, 200, 200]);
    assert.deepEqual(text.match(/"id":\d|"status"/g), ['"id":7', '"id":1', '"id":1']);
  });

  test('a request sent a byte at a time is answered', async (t) => {
    const socket = connect(t, (await launchHttp(t, DRIVERS.native)).url).setNoDelay();
    for (const character of framed(PING))
      await new Promise((resolve) => socket.write(character, resolve));
    assert.deepEqual(statuses(await readAll(socket.end())), [200]);
  });

  test('100 Continue is sent only for a body that is wanted', async (t) => {
    const { url } = await launchHttp(t, DRIVERS.native);
    const expecting = (length) =>
      `${HEAD}Expect: 100-continue\r\nContent-Length: ${length}\r\n\r\n`;
    const socket = connect(t, url);
    socket.write(expecting(PING.length));
    assert.deepEqual(statuses(String(await once(socket, 'data'))), [100]);
    assert.deepEqual(statuses(await readAll(socket.end(PING))), [200]);
    assert.deepEqual(statuses(await converse(t, url, expecting(1e9))), [413]);
  });

  test('ambiguous or oversized framing is refused, and ends the connection', async (t) => {
    const { url } = await launchHttp(t, DRIVERS.native);
    for (const [bytes, status] of [
      [framed(PING, `${HEAD}Transfer-Encoding: chunked\r\n`), 400],
      [framed(PING, `${HEAD}Content-Length: 1\r\n`), 400],
      [`${HEAD}Transfer-Encoding: chunked\r\n\r\nzz\r\n`, 400],
      [framed(PING, `${HEAD}X-Padding: ${'x'.repeat(40_000)}\r\n`), 431],
      ['not http\r\n\r\n', 400],
    ]) {
      assert.deepEqual(statuses(await converse(t, url, bytes + framed(PING))), [status]);
    }
  });

  for (const [what, limits, prelude] of [
    ['descriptors', {}, 'ulimit -n 64'],
    ['connections', { maxConnections: 10 }, 'true'],
  ]) {
    test(`when ${what} run out, accepting resumes once there is room`, async (t) => {
      const options = JSON.stringify({ transport: 'http', port: 0, limits });
      const args = ['-c', `${prelude}; exec "$@"`, 'sh', process.execPath, FIXTURE, options];
      const url = await launch(t, args, { program: 'sh', env: DRIVERS.native }).line();
      const [served, ...idle] = Array.from({ length: 100 }, () => connect(t, url));
      await Promise.all([served, ...idle].map((socket) => once(socket, 'connect')));
      const waiting = converse(t, url, framed(PING));
      served.write(framed(PING));
      assert.deepEqual(statuses(String(await once(served, 'data'))), [200]);
      for (const socket of idle) socket.destroy();
      assert.deepEqual(statuses(await waiting), [200]);
    });
  }

  test('a reader that stalls does not hold up others, and loses nothing', async (t) => {
    const { url } = await launchHttp(t, DRIVERS.native);
    const large = framed(JSON.stringify(callTool(1, 'echo', { text: 'x', times: 8 << 20 })));
    const stalled = connect(t, url).end(large.repeat(4));
    await once(stalled, 'readable');
    assert.equal((await post(`${url}/v1/message`, PING)).status, 200);
    const text = await readAll(stalled);
    assert.deepEqual([statuses(text), text.length > 32 << 20], [[200, 200, 200, 200], true]);
  });
});
