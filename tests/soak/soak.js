/** Long runs against each language's server. `SOAK_CALLS` sets their length. */
const assert = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');
const { describe, test } = require('node:test');
const languages = require('../conformance/languages.js');
const {
  MIB,
  call,
  eventually,
  inParallel,
  listen,
  memoryOf,
  modern,
  post,
  start,
} = require('../faults/support.js');
const { MIX, visit } = require('./visits.js');

const CALLS = Number(process.env.SOAK_CALLS ?? 1_000_000);
const STREAMS = 10_000;
const BOUNDED = { timeout: 20 * 60_000 };
const URI = 'test://watched-resource';

/**
 * Runs `step`, which gives its number of requests, to the full count. Collectors make memory rise
 * and fall, so the lowest reading of the last quarter is compared with the highest of the second.
 */
async function assertFlat(t, { child }, step) {
  const quarters = [[], [], [], []];
  let sent = 0;
  while (sent < CALLS) {
    const quarter = Math.floor((4 * sent) / CALLS);
    sent += await step();
    quarters[quarter].push(memoryOf(child));
  }
  const highest = quarters.map((readings) => Math.max(...readings));
  t.diagnostic(`${sent} requests; MiB in each quarter: ${highest.map(Math.round).join(', ')}`);
  assert.ok(Math.min(...quarters[3]) < highest[1] + 4, 'Its memory keeps growing');
}

const forgetsEveryone = (t, http) =>
  eventually(t, async () => {
    const { connects, disconnects } = await http.stats();
    return connects === disconnects;
  });

for (const language of languages) {
  describe(language, () => {
    test('mixed calls on HTTP, from clients that come and go', BOUNDED, async (t) => {
      const limits = { sessionIdleMs: 5000, questionTimeoutMs: 5000 };
      const http = await start(t, language, 0, { options: { limits } });
      let visitors = 0;
      await assertFlat(t, http.server, async () => {
        const sent = await inParallel(40, 8, () => visit(http, visitors++));
        return sent.reduce((sum, count) => sum + count);
      });
      t.diagnostic(`${visitors} connections`);
      await forgetsEveryone(t, http);
    });

    test('mixed calls on stdio', BOUNDED, async (t) => {
      const stdio = await start(t, language, 'stdio');
      const requests = MIX.map(([message], id) => ({
        ...(id % 2 ? modern(message) : message),
        id,
      }));
      const lines = requests.map((message) => `${JSON.stringify(message)}\n`).join('');
      await assertFlat(t, stdio.server, async () => {
        stdio.stdin.write(lines.repeat(10));
        for (let count = 0; count < 10 * MIX.length; count++) {
          const answer = await stdio.next();
          assert.ok(answer.includes(MIX[answer.match(/"id":(\d+)/)[1]][1]), answer);
        }
        return 10 * MIX.length;
      });
    });

    test('idle streams get heartbeats, and then one notification each', BOUNDED, async (t) => {
      const sse = { maxConnections: STREAMS, heartbeatInterval: 2000 };
      const http = await start(t, language, 0, { options: { sse } });
      const before = memoryOf(http.server.child);
      const streams = await inParallel(STREAMS, 50, async () => {
        const connection = http.connect();
        assert.equal((await connection.send(post(listen([URI])))).status, 200);
        return connection;
      });
      for (const stream of [...streams, ...streams]) assert.ok(await stream.until('\n:\n\n'));
      const each = ((memoryOf(http.server.child) - before) * 1024) / STREAMS;
      t.diagnostic(`${STREAMS} streams; ${each.toFixed(1)} KiB each`);
      await http.send(post(modern(call('touch', { uri: URI }))));
      for (const stream of streams) assert.ok(await stream.until('resources/updated'));
      for (const stream of streams) stream.reset();
      await forgetsEveryone(t, http);
    });

    test(
      'a stream that is not read is dropped, and its neighbour misses nothing',
      BOUNDED,
      async (t) => {
        const http = await start(t, language, 0, { cap: 128 });
        const uri = URI.padEnd(8000, 'x');
        const [stalled, reading, sender] = [http.connect(), http.connect(), http.connect()];
        for (const connection of [stalled, reading]) await connection.send(post(listen([uri])));
        const touch = post(modern(call('touch', { uri })));
        for (let offered = 0; offered < 256 * MIB; offered += uri.length) {
          await sender.send(touch);
          assert.ok(await reading.until('resources/updated'));
        }
        assert.ok((await stalled.drain()) < 64 * MIB);
        t.diagnostic(`256 MiB offered; it grew by ${http.server.growth} MiB`);
      },
    );

    test(
      'a stdio client that stops reading is held back, and loses nothing',
      BOUNDED,
      async (t) => {
        const stdio = await start(t, language, 'stdio', { cap: 128 });
        const [total, value] = [10_000, 'x'.repeat(50_000)];
        stdio.server.child.stdout.pause();
        let written = 0;
        const writing = (async () => {
          for (; written < total; written++) {
            await stdio.write(`${JSON.stringify(call('echo', { value }, written))}\n`);
          }
        })();
        // Nothing announces that a server has stopped reading.
        for (let earlier = -1; earlier < written; await sleep(2000)) earlier = written;
        t.diagnostic(
          `it took ${written} of ${total} calls, and grew by ${stdio.server.growth} MiB`,
        );
        assert.ok(written < total);
        stdio.server.child.stdout.resume();
        const ids = new Set();
        while (ids.size < total) ids.add((await stdio.receive()).id);
        await writing;
      },
    );
  });
}
