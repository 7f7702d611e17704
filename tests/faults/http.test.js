/** RFC 9112, and peers that misbehave, against each language's server. */
const assert = require('node:assert/strict');
const { describe, test } = require('node:test');
const languages = require('../conformance/languages.js');
const { MIB, call, eventually, modern, post, request, start } = require('./support.js');

const PATH = '/mcp/v1/message';
const PING = JSON.stringify(request('ping'));
const ping = (headers) => post(PING, headers, PATH);
const head = (...lines) =>
  [
    `POST ${PATH} HTTP/1.1`,
    'host: localhost',
    'content-type: application/json',
    ...lines,
    '',
    '',
  ].join('\r\n');
const chunked = (rest) => head('transfer-encoding: chunked') + rest;
const CHUNK = `${PING.length.toString(16)}\r\n${PING}\r\n`;

const REFUSED = {
  'not HTTP': [400, 'oops\r\n\r\n'],
  'both lengths': [400, ping({ 'transfer-encoding': 'chunked' })],
  'two lengths': [400, head('content-length: 1', 'content-length: 2')],
  'a signed length': [400, head('content-length: +1')],
  'a space before a colon': [400, head('content-length : 1')],
  'a folded line': [400, head('a: b', ' c')],
  'a bare CR in a value': [400, head('a: b\rcontent-length: 1')],
  'no Host': [400, 'GET http://localhost/mcp/v1/health HTTP/1.1\r\n\r\n'],
  'chunks in HTTP/1.0': [400, chunked('0\r\n\r\n').replace('1.1', '1.0')],
  'chunked, but not last': [400, head('transfer-encoding: chunked, gzip')],
  'an unknown coding': [501, head('transfer-encoding: gzip, chunked')],
  'a size that is no number': [400, chunked('zz\r\n')],
  'a size that overflows': [400, chunked('10000000000000000\r\n')],
  'a chunk longer than its size': [400, chunked('1\r\nab\r\n')],
  'a bare LF after a size': [400, chunked('2;\nxx\r\n')],
  'a bare LF in the trailers': [400, chunked(`${CHUNK}0\r\n\nGET / HTTP/1.1\r\n\r\n`)],
};

for (const language of languages) {
  describe(`HTTP on ${language}`, { timeout: 120_000 }, () => {
    test('ambiguous framing is refused, and nothing after it is read', async (t) => {
      const http = await start(t, language, 0);
      for (const [fault, [expected, bytes]] of Object.entries(REFUSED)) {
        const connection = http.connect();
        const { status, header } = await connection.send(bytes + ping());
        assert.deepEqual([status, header('connection')], [expected, 'close'], fault);
        assert.ok(header('date'), fault);
        assert.equal(await connection.drain(), 0, fault);
      }
      assert.equal((await http.send(ping())).status, 200);
    });

    test('pipelined requests of every form are answered in order, after a half-close', async (t) => {
      const connection = (await start(t, language, 0)).connect();
      const requests = [
        post(call('test_tool_with_progress', {}, 'slow'), {}, PATH),
        chunked(`${CHUNK.replace('\r', ';a=b\r')}0\r\nTrailer: value\r\n\r\n`),
        `\r\n${ping({ connection: 'upgrade', upgrade: 'h2c' })}`,
        ping().replace(PATH, `http://localhost${PATH}`),
        'GET /mcp/v1/health HTTP/1.1\r\nhost: localhost\r\ncontent-length: 4\r\n\r\nGET ',
        'GET /mcp/v1/health HTTP/1.0\r\n\r\n',
      ];
      connection.socket.end(requests.join(''));
      for (const expected of ['slow', 1, 1, 1, 'ok', 'ok']) {
        const { id, status } = (await connection.response()).json();
        assert.equal(id ?? status, expected);
      }
      assert.equal(await connection.drain(), 0);
    });

    test('a request to close is confirmed, and 100 Continue is for HTTP/1.1 alone', async (t) => {
      const http = await start(t, language, 0);
      const closing = http.connect();
      const { header } = await closing.send(ping({ connection: 'TE, Close' }) + ping());
      assert.deepEqual([header('connection'), await closing.drain()], ['close', 0]);

      const expecting = ping({ expect: '100-continue' });
      const waiting = http.connect();
      assert.equal((await waiting.send(expecting.replace(PING, ''))).status, 100);
      assert.equal((await waiting.send(PING)).status, 200);
      assert.equal((await http.send(expecting.replace('1.1', '1.0'))).status, 200);
    });

    test('clients that trickle or stall hold up nobody, and lose nothing', async (t) => {
      const http = await start(t, language, 0);
      const value = 'x'.repeat(4 * MIB);
      const [stalled, trickling] = [http.connect(), http.connect()];
      stalled.socket.write(post(modern(call('echo', { value }))).repeat(3));
      for (const character of ping()) {
        trickling.socket.write(character);
        if (character === '\n') assert.equal((await http.send(ping())).status, 200);
      }
      assert.equal((await trickling.response()).status, 200);
      for (let count = 0; count < 3; count++) {
        assert.ok((await stalled.response()).json().result.content[0].text === value);
      }
    });

    test('a client that vanishes at any byte leaves nothing running', async (t) => {
      const http = await start(t, language, 0);
      const bytes = post(modern(call('wait'), { _meta: { progressToken: 1 } }));
      for (let length = 1; length < bytes.length; length += 7) {
        const connection = http.connect();
        await new Promise((sent) => connection.socket.write(bytes.slice(0, length), sent));
        connection.reset();
      }
      await http.send(bytes);
      await eventually(t, async () => (await http.stats()).cancelled === 1);
    });

    test('when descriptors run out, accepting resumes once there is room', async (t) => {
      const http = await start(t, language, 0, { descriptors: 64 });
      const served = http.connect();
      await served.send(ping());
      const idle = Array.from({ length: 100 }, () => http.connect());
      await Promise.all(idle.map(({ socket }) => new Promise((done) => socket.write('', done))));
      const waiting = http.send(ping());
      assert.equal((await served.send(ping())).status, 200);
      for (const connection of idle) connection.reset();
      assert.equal((await waiting).status, 200);
    });
  });
}
