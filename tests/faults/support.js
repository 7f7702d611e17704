/** Bare clients of a fixture server, for what a transcript cannot state: bytes, bulk and memory. */
const assert = require('node:assert/strict');
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const { existsSync, readFileSync } = require('node:fs');
const net = require('node:net');
const { join } = require('node:path');
const { createInterface } = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');

const MIB = 1 << 20;
const SERVE = join(__dirname, '../conformance/serve');
const MODERN = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
};

const request = (method, params, id = 1) => ({ jsonrpc: '2.0', id, method, params });
const call = (name, args, id) => request('tools/call', { name, arguments: args }, id);
const initialize = (protocolVersion = '2025-11-25', more = {}) =>
  request('initialize', { protocolVersion, capabilities: { elicitation: {} }, ...more });
const modern = (message, more) => ({
  ...message,
  params: { ...message.params, ...more, _meta: { ...MODERN, ...more?._meta } },
});
const listen = (uris) =>
  modern(request('subscriptions/listen', { notifications: { resourceSubscriptions: uris } }));
const textOf = (message) => (typeof message === 'string' ? message : JSON.stringify(message));

/** Resident memory in MiB. */
function memoryOf({ pid }) {
  const kib = existsSync('/proc/self')
    ? readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmRSS:\s*(\d+)/)?.[1]
    : execFileSync('ps', ['-o', 'rss=', '-p', pid]);
  return Number(kib ?? 0) / 1024;
}

/**
 * Starts a fixture, and gives its client. It is killed, and the test fails, if it grows by more
 * than `cap` MiB.
 */
async function start(t, language, where, { options, cap = 256, descriptors } = {}) {
  const script = `${descriptors ? `ulimit -n ${descriptors};` : ''} exec "$@"`;
  const json = JSON.stringify({ logToStderr: false, ...options });
  const child = spawn('sh', ['-c', script, 'sh', SERVE, language, where, json]);
  const server = { child, growth: 0 };
  let watch;
  t.after(() => {
    clearInterval(watch);
    child.kill('SIGKILL');
    assert.ok(server.growth <= cap, `It grew by ${server.growth} MiB`);
  });
  child.stdin.on('error', () => {});
  child.stderr.resume();
  const lines = new Lines(child);
  const client = where === 'stdio' ? lines : new Http(t, new URL(await lines.next()));
  if (where === 'stdio') await lines.ask(request('ping'));

  const base = memoryOf(child);
  watch = setInterval(() => {
    server.growth = Math.max(server.growth, Math.round(memoryOf(child) - base));
    if (server.growth > cap) child.kill('SIGKILL');
  }, 50);
  child.on('exit', () => clearInterval(watch));
  return Object.assign(client, { server });
}

class Lines {
  #lines;

  constructor({ stdin, stdout }) {
    this.stdin = stdin;
    this.#lines = createInterface(stdout)[Symbol.asyncIterator]();
  }

  async write(bytes) {
    if (!this.stdin.write(bytes)) await once(this.stdin, 'drain');
  }

  async next() {
    const { value } = await this.#lines.next();
    assert.ok(value, 'The server closed its output');
    return value;
  }

  async receive() {
    return JSON.parse(await this.next());
  }

  ask(message) {
    this.stdin.write(`${textOf(message)}\n`);
    return this.receive();
  }
}

/** The bytes of a POST, with the headers that a modern message needs. */
function post(message, headers = {}, path = '/mcp') {
  const { method, params } = message;
  const all = { host: 'localhost', 'content-type': 'application/json' };
  if (params?._meta?.['io.modelcontextprotocol/protocolVersion']) {
    Object.assign(all, { 'mcp-protocol-version': '2026-07-28', 'mcp-method': method });
    if (params.name ?? params.uri) all['mcp-name'] = params.name ?? params.uri;
  }
  const body = textOf(message);
  Object.assign(all, { 'content-length': Buffer.byteLength(body) }, headers);
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return `POST ${path} HTTP/1.1\r\n${lines.join('')}\r\n${body}`;
}

class Http {
  #sockets = new Set();

  constructor(t, url) {
    this.port = url.port;
    t.after(() => {
      for (const socket of this.#sockets) socket.destroy();
    });
  }

  connect() {
    const socket = net.connect({ host: '127.0.0.1', port: this.port, noDelay: true });
    this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
    return new Connection(socket);
  }

  /** One request, on a connection of its own. */
  async send(bytes) {
    const connection = this.connect();
    return connection.send(bytes).finally(() => connection.reset());
  }

  async stats() {
    return (await this.send(post(modern(request('fixture/stats'))))).json().result;
  }
}

/** It reads only while something is awaited, so it can also be a client that stalls. */
class Connection {
  #unread = '';
  #wake = () => {};

  constructor(socket) {
    this.socket = socket.setEncoding('latin1').on('error', () => {});
    socket.on('readable', () => this.#wake()).on('close', () => this.#wake());
  }

  /** Takes what has come, once `find` gives its length. `undefined` if the connection ends first. */
  async #take(find) {
    for (;;) {
      const length = find(this.#unread);
      if (length !== undefined) {
        const taken = this.#unread.slice(0, length);
        this.#unread = this.#unread.slice(length);
        return taken;
      }
      const more = this.socket.read();
      if (more !== null) this.#unread += more;
      else if (this.socket.destroyed) return undefined;
      else await new Promise((resolve) => (this.#wake = resolve));
    }
  }

  /** All up to and including `text`. */
  until(text) {
    return this.#take((unread) => {
      const at = unread.indexOf(text);
      return at < 0 ? undefined : at + text.length;
    });
  }

  /** The body of a stream is left unread. */
  async response() {
    const head = await this.until('\r\n\r\n');
    assert.ok(head, 'The connection ended without a response');
    const header = (name) => head.match(new RegExp(`^${name}: (.*)\r`, 'im'))?.[1];
    const length = Number(header('content-length') ?? 0);
    const body = await this.#take((unread) => (unread.length >= length ? length : undefined));
    return { status: Number(head.slice(9, 12)), header, body, json: () => JSON.parse(body) };
  }

  send(bytes) {
    this.socket.write(bytes);
    return this.response();
  }

  /** Reads until the server closes, and gives the number of bytes. */
  async drain() {
    let total = 0;
    for (;;) {
      const part = await this.#take((unread) => unread.length || undefined);
      if (part === undefined) return total;
      total += part.length;
    }
  }

  /** Leaves no port waiting in the system, as thousands of orderly closes would. */
  reset() {
    if (!this.socket.destroyed) this.socket.resetAndDestroy();
  }
}

/** Runs `work(0)` to `work(count - 1)`, `width` at a time, and gives their results. */
async function inParallel(count, width, work) {
  const results = [];
  let next = 0;
  const worker = async () => {
    while (next < count) {
      const index = next++;
      results[index] = await work(index);
    }
  };
  await Promise.all(Array.from({ length: width }, worker));
  return results;
}

/** For a state that no event announces. The test's own timeout bounds it. */
async function eventually(t, isDone) {
  while (!(await isDone())) await sleep(20, undefined, { signal: t.signal });
}

module.exports = {
  MIB,
  SERVE,
  call,
  eventually,
  inParallel,
  initialize,
  listen,
  memoryOf,
  modern,
  post,
  request,
  start,
};
