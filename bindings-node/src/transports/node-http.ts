/** HTTP through `node:http`, which does the framing; the engine still makes every decision. */

import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Bridge } from '../bridge.js';
import type { Arrival, Settings } from '../native.js';
import type { Serving } from './index.js';
import { writeWithBackPressure } from './writable.js';

/** As the native driver's. */
const LIMITS = { maxHeaderSize: 32 << 10, headersTimeout: 30_000, keepAliveTimeout: 75_000 };
const LAST_WRITE_TIMEOUT_MS = 2000;

export async function listen(bridge: Bridge, settings: Settings): Promise<Serving> {
  const { host, port, cert, key } = settings;
  const server = cert
    ? (await import('node:https')).createServer({ ...LIMITS, cert, key })
    : (await import('node:http')).createServer(LIMITS);
  server.maxConnections = settings.maxConnections;
  server.on('request', (request, response) => exchange(bridge, request, response));
  await once(server.listen(port, host), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    finished: new Promise((resolve) => server.once('close', resolve)),
    close() {
      server.close();
      setTimeout(() => server.closeAllConnections(), LAST_WRITE_TIMEOUT_MS).unref();
    },
  };
}

/** For a request that another program's router has taken. */
export interface Routing extends Omit<Arrival, 'peer'> {
  /** The engine's route that serves it, in place of its own URL. */
  target?: string;
  /** What a body parser has made of the body, if that is not `request.body`. */
  body?: unknown;
}

/** Has the engine serve one request. */
export function exchange(
  bridge: Bridge,
  request: IncomingMessage & { body?: unknown },
  response: ServerResponse,
  { target = request.url ?? '', body = request.body, ...arrival }: Routing = {},
): void {
  if (response.destroyed) return;
  const { method = '', rawHeaders, socket } = request;
  const isInflated = request.readableEnded && request.headers['content-encoding'];
  const headers = isInflated ? withoutEncoding(rawHeaders) : rawHeaders;
  let io: number;
  try {
    io = bridge.engineForSocket.openHttp(method, target, headers, {
      ...arrival,
      peer: socket.remoteAddress,
    });
  } catch {
    // Node's parser lets through some targets that are not URIs.
    response.writeHead(400).end();
    return;
  }
  const write = writeWithBackPressure(bridge, io, response);
  bridge.connect(io, {
    head(status, headers) {
      response.writeHead(status, headers);
      if (!headers['content-length']) response.flushHeaders();
    },
    write(bytes) {
      // The program that owns the response may have ended it.
      if (!response.writableEnded) write(bytes);
    },
    end: () => response.end(),
    abort: () => response.destroy(),
  });
  response.on('close', () => bridge.disconnect(io));
  if (request.readableEnded) {
    bridge.engineForSocket.receive(io, bytesOf(body));
    bridge.engineForSocket.receiveEnd(io);
    return;
  }
  request.on('data', (chunk: Buffer) => bridge.engineForSocket.receive(io, chunk));
  request.on('end', () => bridge.engineForSocket.receiveEnd(io));
}

/** A body parser has already inflated the body. */
function withoutEncoding(headers: string[]): string[] {
  return headers.filter((_, at) => headers[at - (at % 2)]?.toLowerCase() !== 'content-encoding');
}

function bytesOf(body: unknown): Uint8Array {
  if (body instanceof Uint8Array) return body;
  return Buffer.from(typeof body === 'string' ? body : (JSON.stringify(body) ?? ''));
}
