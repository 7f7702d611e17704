/** Plays the steps of one run against a fresh fixture server. */
const assert = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');
const { Fixture } = require('../../conformance/fixture.js');
const { Client } = require('./client.js');
const { fill, match, parsePattern } = require('./pattern.js');
const { PATIENCE_MS } = require('./wire.js');

/** Heartbeats and priming events have none. */
const hasData = (event) => event.data;

/** Text in which `\xHH` stands for a byte. */
function bytes(text) {
  const parts = text.split(/\\x([0-9A-F]{2})/);
  return Buffer.concat(parts.map((part, index) => Buffer.from(part, index % 2 ? 'hex' : 'utf8')));
}

async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(10)) {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof assert.AssertionError)) throw error;
    }
  }
  return check();
}

class Player {
  captured = {};
  hasExited = false;
  #exchanges = new Map();

  constructor(fixture, client) {
    Object.assign(this, { fixture, client });
  }

  #check(pattern, value) {
    const captures = match(pattern, value);
    assert.ok(captures, `\nexpected ${JSON.stringify(pattern)}\nreceived ${JSON.stringify(value)}`);
    Object.assign(this.captured, captures);
  }

  #checkMessage(pattern, text) {
    assert.ok(text !== undefined, 'The stream ended');
    assert.doesNotMatch(text, /[\r\n]/);
    if (pattern.startsWith('~')) this.#check(pattern, text);
    else this.#check(this.client.expected(parsePattern(pattern)), JSON.parse(text));
  }

  /** The verbs of a step. Each takes the rest of its line. */
  verbs = {
    '-->': (text) => this.client.send(JSON.parse(text)),
    '<--': async (text) => this.#checkMessage(text, await this.client.inbox.take()),
    '<~~': async (text) => {
      const pattern = this.client.expected(parsePattern(text));
      const isWanted = (message) => match(pattern, JSON.parse(message));
      this.#checkMessage(text, await this.client.inbox.take(isWanted));
    },
    cancel: (id) => this.client.cancel(JSON.parse(id)),
    listen: () => this.client.listen(),
    stats: (text) =>
      eventually(async () => {
        const { result } = await this.client.ask('fixture/stats');
        this.#check({ ...parsePattern(text), '...': 0 }, result);
      }),
    discard: (limit) => {
      const { length } = this.client.inbox.items.splice(0);
      assert.ok(length > 0 && length <= Number(limit), `${length} messages were unread`);
    },
    line: (text) => this.fixture.child.stdin.write(bytes(`${text}\n`)),
    eof: () => this.fixture.child.stdin.end(),
    hangup: () => this.fixture.child.stdout.destroy(),
    signal: (name) => this.fixture.child.kill(name),
    stderr: (text) => eventually(() => this.#check(text, this.fixture.stderr)),
    exit: async (code) => {
      assert.equal(await this.fixture.exited, Number(code));
      this.hasExited = true;
    },
    sleep: (milliseconds) => sleep(Number(milliseconds)),
    header: (text) => Object.assign(this.client.headers, parseHeaders([text])),
    http: (text) => {
      const [start, ...lines] = text.split('\n');
      const [name, method, path] = start.split(' ');
      const bodyAt = lines.findIndex((line) => !/^[\w-]+:/.test(line));
      const body = bodyAt < 0 ? undefined : bytes(lines.splice(bodyAt).join('\n'));
      const headers = parseHeaders(lines);
      this.#exchanges.set(name, this.client.exchange(path, { method, headers, body }));
    },
  };

  /** The verbs that follow the name of an HTTP exchange. */
  exchangeVerbs = {
    status: async ({ head }, text) => {
      const [, status, headers] = text.match(/^(\S+)(.*)$/s);
      const pattern = { ...parsePattern(headers || '{}'), '...': 0 };
      this.#check({ status: `~^(${status})$`, headers: pattern }, await head.take());
    },
    '<--': async ({ events }, text) => this.#checkMessage(text, (await events.take(hasData))?.data),
    event: async ({ events }, text) => this.#check(parsePattern(text), await events.take()),
    ends: async ({ events }) => assert.equal(await events.take(hasData), undefined),
    close: (exchange) => exchange.close(),
  };

  async step({ verb, rest }) {
    const text = fill(rest, this.captured);
    if (Object.hasOwn(this.verbs, verb)) return this.verbs[verb](text);
    const [, action, argument] = text.match(/^(\S*)\s*(.*)$/s);
    assert.ok(this.#exchanges.has(verb) && action in this.exchangeVerbs, 'There is no such step');
    return this.exchangeVerbs[action](this.#exchanges.get(verb), argument);
  }
}

function parseHeaders(lines) {
  const pairs = lines.map((line) => line.match(/^(.*?): *(.*)$/));
  return Object.fromEntries(pairs.map(([, name, value]) => [name.toLowerCase(), value]));
}

/** Whatever a case did, the server still answers, and it has sent nothing more. */
async function assertSettled(client) {
  if (client.url && !client.revision) {
    const { head } = client.exchange('/mcp/v1/health', { method: 'GET' });
    assert.equal((await head.take()).status, '200');
  } else {
    const { result } = await client.ask('tools/call', { name: 'echo', arguments: { value: 'on' } });
    assert.deepEqual(result?.content, [{ type: 'text', text: 'on' }]);
  }
}

async function play(language, run, file) {
  const fixture = new Fixture(language, run.transport === 'stdio' ? 'stdio' : 0, run);
  const client = new Client(fixture, run);
  const player = new Player(fixture, client);
  let place = 'the handshake';
  try {
    await client.connect();
    if (run.revision) {
      player.captured = { revision: run.revision, session: client.headers['mcp-session-id'] };
    }
    for (const step of run.steps) {
      place = `${file}:${step.line}`;
      await player.step(step);
    }
    place = `the end of the case, after ${place}`;
    if (!player.hasExited) await assertSettled(client);
    assert.deepEqual(client.inbox.items, []);
  } catch (cause) {
    throw new Error(`At ${place}: ${cause.message}\n${fixture.stderr}`, { cause });
  } finally {
    client.close();
    await fixture.stop();
  }
}

module.exports = { play };
