/** The client of one revision on one transport. It adds what every message of its era carries. */
const assert = require('node:assert/strict');
const { Exchange, Inbox, split } = require('./wire.js');

const CLIENT_INFO = { name: 'transcript', version: '1.0.0' };
const META = 'io.modelcontextprotocol/';
const CACHEABLE = /\/list$|^resources\/read$|^server\/discover$/;
const HEADERS = {
  'content-type': 'application/json',
  accept: 'application/json, text/event-stream',
};

class Client {
  /** The text of each message from the server, whichever stream it came on. */
  inbox = new Inbox();
  /** Sent with each HTTP request. */
  headers = { ...HEADERS };
  #exchanges = [];
  #requests = new Map();

  constructor(fixture, { revision, transport, capabilities }) {
    Object.assign(this, { fixture, revision, transport, capabilities });
    this.isModern = revision >= '2026-07-28';
    if (transport !== 'stdio') return;
    split(fixture.child.stdout, '\n', (line) => this.receive(line));
    fixture.child.stdout.on('end', () => this.inbox.end());
  }

  receive(text) {
    this.inbox.push(text);
  }

  async connect() {
    if (this.transport === 'http') this.url = this.endpoint = await this.fixture.listening();
    if (!this.revision || this.isModern) return;
    if (this.url && this.revision === '2024-11-05') {
      const stream = this.exchange('/mcp/v1/sse', { method: 'GET' });
      this.endpoint = new URL((await stream.events.take()).data, this.url);
      stream.events.push = ({ data }) => data && this.receive(data);
    }
    const { revision: protocolVersion, capabilities } = this;
    const params = { protocolVersion, capabilities, clientInfo: CLIENT_INFO };
    const { result } = await this.ask('initialize', params);
    assert.equal(result.protocolVersion, protocolVersion);
    if (this.url && this.endpoint === this.url) {
      const { headers } = await this.#requests.get('runner').exchange.head.take();
      this.headers['mcp-session-id'] = headers['mcp-session-id'];
      if (this.revision >= '2025-06-18') this.headers['mcp-protocol-version'] = this.revision;
    }
    await this.send({ method: 'notifications/initialized' });
  }

  /** Opens the stream on which a session hears what belongs to no request. */
  async listen() {
    const { head } = this.exchange(this.url, { method: 'GET' }, this.#messages());
    assert.equal((await head.take()).status, '200');
  }

  async send(partial) {
    const message = this.complete(partial);
    const body = JSON.stringify(message);
    const isRequest = [message].flat().some((part) => part.method && 'id' in part);
    const request = { method: message.method };
    if (isRequest) this.#requests.set(message.id, request);
    if (!this.url) return this.fixture.child.stdin.write(`${body}\n`);

    const init = { method: 'POST', headers: this.#mirror(message), body };
    request.exchange = this.exchange(this.endpoint, init, this.#messages());
    if (!isRequest) assert.equal((await request.exchange.head.take()).status, '202');
  }

  /** A request of the runner's own. Its answer may overtake unread messages. */
  async ask(method, params) {
    await this.send({ id: 'runner', method, params });
    const answer = await this.inbox.take((text) => JSON.parse(text).id === 'runner');
    assert.ok(answer, `The server ended without answering ${method}`);
    return JSON.parse(answer);
  }

  cancel(requestId) {
    if (this.isModern && this.url) return this.#requests.get(requestId).exchange.close();
    return this.send({ method: 'notifications/cancelled', params: { requestId } });
  }

  complete(message) {
    if (Array.isArray(message)) return message.map((part) => this.complete(part));
    if (!this.isModern || !('id' in message)) return { jsonrpc: '2.0', ...message };
    const _meta = {
      [`${META}protocolVersion`]: this.revision,
      [`${META}clientCapabilities`]: this.capabilities,
      [`${META}clientInfo`]: CLIENT_INFO,
      ...message.params?._meta,
    };
    return { jsonrpc: '2.0', ...message, params: { ...message.params, _meta } };
  }

  /** Adds to a pattern what the revision demands of every such message. */
  expected(pattern) {
    if (Array.isArray(pattern)) return pattern.map((part) => this.expected(part));
    if (!this.isModern || !pattern.result) return { jsonrpc: '2.0', ...pattern };
    const result = { resultType: 'complete', ...pattern.result };
    const serverInfo = { name: 'conformance', version: '1.0.0', '...': 0 };
    result._meta = { [`${META}serverInfo`]: serverInfo, ...result._meta };
    if (
      result.resultType === 'complete' &&
      CACHEABLE.test(this.#requests.get(pattern.id)?.method)
    ) {
      result.ttlMs ??= '<number>';
      result.cacheScope ??= '~^(public|private)$';
    }
    return { jsonrpc: '2.0', ...pattern, result };
  }

  exchange(path, { headers, ...init }, events) {
    const all = { ...this.headers, ...headers };
    this.#exchanges.push(new Exchange(new URL(path, this.url), { ...init, headers: all }, events));
    return this.#exchanges.at(-1);
  }

  close() {
    for (const exchange of this.#exchanges) exchange.close();
  }

  #messages() {
    return { push: ({ data }) => data && this.receive(data), end() {} };
  }

  #mirror({ method, params }) {
    if (!this.isModern) return {};
    return {
      'mcp-protocol-version': params._meta[`${META}protocolVersion`],
      'mcp-method': method,
      'mcp-name': params.name ?? params.uri,
    };
  }
}

module.exports = { Client };
