/** Each limit on one message: at it, one past it, and far past it, with the memory capped. */
const assert = require('node:assert/strict');
const { describe, test } = require('node:test');
const languages = require('../conformance/languages.js');
const { MIB, call, initialize, listen, post, request, start } = require('../faults/support.js');

const PING = JSON.stringify(request('ping'));
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const uris = (count) => Array.from({ length: count }, (_, index) => `t:${index}`);

/** `make(size)` gives a message of that size, in the limit's unit. */
const LIMITS = {
  'the size of a message': {
    sizes: [10 * MIB, 100 * MIB],
    make: (size) => PING.padEnd(size),
    refusal: /maxMessageSize \(10485760 bytes\)/,
  },
  nesting: {
    sizes: [120, 4 * MIB],
    make: (size) =>
      JSON.stringify(call('echo', { value: 'HERE' })).replace('"HERE"', nested(size - 3)),
    refusal: /"id":1,.*limit of 120/,
  },
  'a batch': {
    sizes: [1000, 200_000],
    make: (size) => `[${Array(size).fill(PING)}]`,
    refusal: /limit of 1000/,
  },
  'a URI': {
    sizes: [8192, 8 * MIB],
    make: (size) =>
      request('resources/read', { uri: `${'test://template/'.padEnd(size - 5, 'x')}/data` }),
    refusal: /limit of 8192 bytes/,
  },
  "a client's description": {
    sizes: [65_536, 8 * MIB],
    make: (size) =>
      initialize('2025-03-26', { capabilities: {}, clientInfo: { name: 'x'.repeat(size - 13) } }),
    refusal: /limit of 65536 bytes/,
  },
  "one client's subscriptions": {
    sizes: [10_000, 500_000],
    make: (size) => listen(uris(size)),
    refusal: /at most 10000 resources/,
  },
};

const head = (size) =>
  `${'GET /mcp/v1/health HTTP/1.1\r\nhost: localhost\r\na: '.padEnd(size - 4, 'x')}\r\n\r\n`;
const fields = (count) =>
  `GET /mcp/v1/health HTTP/1.1\r\nhost: localhost\r\n${'a: b\r\n'.repeat(count - 1)}\r\n`;
const CHUNKED =
  'POST /mcp/v1/message HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n' +
  'transfer-encoding: chunked\r\n\r\n';
const chunk = (text, line = 0) =>
  `${`${text.length.toString(16)};`.padEnd(line, 'x')}\r\n${text}\r\n0\r\n\r\n`;

const HTTP_LIMITS = {
  'a head': { sizes: [32 << 10, 50 * MIB], make: head, status: 431 },
  'header lines': { sizes: [128, 5000], make: fields, status: 431 },
  'the size line of a chunk': {
    sizes: [20, 10_000],
    make: (size) => CHUNKED + chunk(PING, size),
    status: 400,
  },
  'a body': {
    sizes: [10 * MIB, 100 * MIB],
    make: (size) => post(PING.padEnd(size), {}, '/mcp/v1/message'),
    status: 413,
  },
  'a body in chunks': {
    sizes: [10 * MIB, 100 * MIB],
    make: (size) => CHUNKED + chunk(PING.padEnd(size)),
    status: 413,
  },
};

for (const language of languages) {
  describe(`limits on ${language}`, { timeout: 120_000 }, () => {
    for (const [name, { sizes, make, refusal }] of Object.entries(LIMITS)) {
      test(name, async (t) => {
        const stdio = await start(t, language, 'stdio', { cap: 96 });
        await stdio.ask(initialize('2025-03-26'));
        const answer = async (size) => JSON.stringify(await stdio.ask(make(size)));
        const [limit, far] = sizes;
        for (const size of [far, limit + 1]) assert.match(await answer(size), refusal);
        assert.doesNotMatch(await answer(limit), /"error"|"isError"/);
      });
    }

    test('unreadable lines in a row', async (t) => {
      const stdio = await start(t, language, 'stdio', { cap: 96 });
      for (const count of [100, 101, 200_000]) {
        stdio.stdin.write(`${'oops\n'.repeat(count)}${PING}\n`);
        let errors = 0;
        while ((await stdio.receive()).error) errors++;
        assert.equal(errors, 100);
      }
    });

    for (const [name, { sizes, make, status }] of Object.entries(HTTP_LIMITS)) {
      test(`on HTTP, ${name}`, async (t) => {
        const http = await start(t, language, 0, { cap: 96 });
        const [limit, far] = sizes;
        const statuses = [];
        for (const size of [far, limit + 1, limit])
          statuses.push((await http.send(make(size))).status);
        assert.deepEqual(statuses, [status, status, 200]);
      });
    }

    test('on HTTP, a target that has no end', async (t) => {
      const http = await start(t, language, 0, { cap: 96 });
      assert.equal((await http.send(`GET /${'x'.repeat(MIB)}`)).status, 414);
    });
  });
}
