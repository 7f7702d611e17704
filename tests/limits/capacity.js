/** Each limit on what a server holds, at its default: filled, then overrun, with the memory capped. */
const assert = require('node:assert/strict');
const { describe, test } = require('node:test');
const languages = require('../conformance/languages.js');
const {
  MIB,
  call,
  eventually,
  inParallel,
  initialize,
  listen,
  modern,
  post,
  request,
  start,
} = require('../faults/support.js');

const PING = post(request('ping'), {}, '/mcp/v1/message');
const count = (items, isWanted) => items.filter(isWanted).length;

/** Sends `total` requests over a few connections, and gives how many had each status. */
async function statusesOf(http, total, make) {
  const free = Array.from({ length: 16 }, () => http.connect());
  const tally = {};
  await inParallel(total, free.length, async (index) => {
    const connection = free.pop();
    const { status } = await connection.send(make(index));
    tally[status] = (tally[status] ?? 0) + 1;
    free.push(connection);
  });
  return tally;
}

/** Writes `total` lines, while the caller reads. */
async function flood(stdio, total, make) {
  for (let id = 0; id < total; id++) await stdio.write(`${JSON.stringify(make(id))}\n`);
}

const CASES = {
  async maxCalls(begin) {
    const stdio = await begin('stdio', { cap: 512 });
    flood(stdio, 200_000, (id) => call('wait', {}, id));
    for (let expected = 50_000; expected < 200_000; expected++) {
      const { id, error } = await stdio.receive();
      assert.deepEqual([id, /maxCalls \(50000\)/.test(error.message)], [expected, true]);
    }
  },

  async maxParkedCalls(begin, _t, language) {
    // That fixture asks on a pool of 500 threads.
    const limits = language === 'rust' ? { maxParkedCalls: 400 } : {};
    const limit = limits.maxParkedCalls ?? 10_000;
    const stdio = await begin('stdio', { cap: 512, options: { limits } });
    const answers = [];
    const roots = { 'io.modelcontextprotocol/clientCapabilities': { roots: {} } };
    flood(stdio, 40_000, (id) => modern(call('ask_or_catch', {}, id), { _meta: roots }));
    while (answers.length < 40_000) answers.push((await stdio.receive()).result);
    assert.equal(
      count(answers, ({ requestState }) => requestState),
      limit,
    );
    assert.equal(
      count(answers, ({ content }) => content?.[0].text === 'caught -32603'),
      40_000 - limit,
    );
  },

  async maxSessions(begin) {
    const http = await begin(0, { cap: 256 });
    const bytes = post(initialize());
    assert.deepEqual(await statusesOf(http, 150_000, () => bytes), { 200: 50_000, 503: 100_000 });
  },

  async maxSubscriptions(begin) {
    const stdio = await begin('stdio', { cap: 128 });
    for (let round = 0; round < 100; round++) {
      const uris = Array.from({ length: 10_000 }, (_, index) => `t:${round}/${index}`);
      const { method, error } = await stdio.ask(listen(uris));
      assert.match(method ?? error.message, round < 10 ? /acknowledged/ : /maxSubscriptions/);
    }
  },

  async 'maxConnections, at 2,000'(begin) {
    const http = await begin(0, { cap: 64, options: { limits: { maxConnections: 2000 } } });
    const held = await inParallel(2000, 50, async () => {
      const connection = http.connect();
      await connection.send(PING);
      return connection;
    });
    let served = 0;
    const waiting = Array.from({ length: 100 }, () => http.send(PING).then(() => served++));
    for (const connection of held) assert.equal((await connection.send(PING)).status, 200);
    assert.equal(served, 0);
    for (const connection of held) connection.reset();
    await Promise.all(waiting);
  },

  async 'sse.maxConnections'(begin) {
    const http = await begin(0, { cap: 64 });
    const statuses = await inParallel(
      2000,
      1,
      async () => (await http.connect().send(post(listen([])))).status,
    );
    assert.deepEqual([statuses.lastIndexOf(200), count(statuses, (it) => it === 503)], [49, 1950]);
  },

  async rateLimit(begin) {
    const http = await begin(0, { cap: 64, options: { rateLimit: { windowMs: 600_000 } } });
    assert.deepEqual(await statusesOf(http, 20_000, () => PING), { 200: 100, 429: 19_900 });
  },

  async 'callers that the rate limit tracks'(begin) {
    const rateLimit = { maxRequests: 1, windowMs: 600_000 };
    const http = await begin(0, { cap: 64, options: { rateLimit, trustProxy: true } });
    const from = (caller) => {
      const address = [10, caller >> 16, (caller >> 8) & 255, caller & 255].join('.');
      return post(request('ping'), { 'x-forwarded-for': address }, '/mcp/v1/message');
    };
    await http.send(from(0));
    await statusesOf(http, 99_999, (index) => from(1 + index));
    assert.equal((await http.send(from(0))).status, 429);
    await statusesOf(http, 100_000, (index) => from(100_000 + index));
    assert.equal((await http.send(from(0))).status, 200);
  },

  async 'bodies that are still arriving'(begin, t) {
    const http = await begin(0, { cap: 640 });
    const unfinished = Buffer.from(post(' '.repeat(8 * MIB + 1)).slice(0, -1));
    const refusals = [];
    const upload = async () => {
      const connection = http.connect();
      connection.response().then(
        ({ status }) => refusals.push(status),
        () => {},
      );
      await new Promise((sent) => connection.socket.write(unfinished, sent));
    };
    await inParallel(31, 1, upload);
    assert.deepEqual([(await http.send(PING)).status, refusals], [200, []]);
    await inParallel(200, 1, upload);
    await eventually(t, () => refusals.length >= 199);
    assert.deepEqual([(await http.send(PING)).status, new Set(refusals)], [200, new Set([503])]);
  },

  // The engine and the handler's language each hold a copy.
  async 'requests of open calls'(begin) {
    const stdio = await begin('stdio', { cap: 2560 });
    const padding = 'x'.repeat(8 * MIB);
    flood(stdio, 256, (id) => call('wait', { padding }, id));
    for (let expected = 64; expected < 256; expected++) {
      const { id, error } = await stdio.receive();
      assert.deepEqual([id, error.message], [expected, 'Too many large requests are open at once']);
    }
    assert.ok((await stdio.ask(call('echo'))).result);
  },
};

for (const language of languages) {
  describe(`capacity on ${language}`, () => {
    for (const [name, run] of Object.entries(CASES)) {
      test(name, { timeout: 300_000 }, async (t) => {
        let client;
        await run(
          async (...settings) => (client = await start(t, language, ...settings)),
          t,
          language,
        );
        t.diagnostic(`${language}, ${name}: grew by ${client.server.growth} MiB`);
      });
    }
  });
}
