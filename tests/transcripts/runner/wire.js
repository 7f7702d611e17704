/** What arrives from a server: lines, HTTP responses and their events. */
const { EventEmitter, once } = require('node:events');
const { request } = require('node:http');

const PATIENCE_MS = 20_000;

/** Things in the order of their arrival, for a step to wait on. */
class Inbox extends EventEmitter {
  items = [];
  #hasEnded = false;

  push(item) {
    this.items.push(item);
    this.emit('change');
  }

  end() {
    this.#hasEnded = true;
    this.emit('change');
  }

  /** Removes the first item that is wanted. It gives nothing if the stream ends without one. */
  async take(isWanted = () => true) {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    for (;;) {
      const index = this.items.findIndex(isWanted);
      if (index >= 0) return this.items.splice(index, 1)[0];
      if (this.#hasEnded) return undefined;
      await once(this, 'change', { signal }).catch(() => {
        throw new Error(`It did not arrive. Unread: ${JSON.stringify(this.items)}`);
      });
    }
  }
}

/** Calls back with each piece of a stream that `separator` ends. */
function split(stream, separator, onPiece) {
  let pending = '';
  stream.setEncoding('utf8').on('data', (text) => {
    const pieces = (pending + text).split(separator);
    pending = pieces.pop();
    for (const piece of pieces) onPiece(piece);
  });
  stream.on('end', () => pending && onPiece(pending));
}

/** A field that is repeated keeps its line break, so that a test sees it. */
function parseEvent(block) {
  const event = {};
  for (const line of block.split('\n')) {
    const [, name, value] = line.match(/^([^:]*):? ?(.*)$/s);
    const field = name || 'comment';
    event[field] = field in event ? `${event[field]}\n${value}` : value;
  }
  return event;
}

/** One HTTP request. A response that is not an event stream counts as one event's `data`. */
class Exchange {
  head = new Inbox();
  #request;

  constructor(url, { method, headers, body }, events = new Inbox()) {
    this.events = events;
    const present = Object.entries(headers).filter(([, value]) => value);
    this.#request = request(url, { method, headers: Object.fromEntries(present), agent: false });
    this.#request.on('error', (error) => this.head.push({ status: error.code }));
    this.#request.on('response', (response) => {
      this.head.push({ status: String(response.statusCode), headers: { ...response.headers } });
      if (response.headers['content-type']?.startsWith('text/event-stream')) {
        split(response, '\n\n', (block) => events.push(parseEvent(block)));
      } else {
        split(response, '\0', (data) => events.push({ data }));
      }
      response.on('end', () => events.end());
    });
    this.#request.end(body);
  }

  close() {
    this.#request.destroy();
  }
}

module.exports = { Exchange, Inbox, PATIENCE_MS, split };
