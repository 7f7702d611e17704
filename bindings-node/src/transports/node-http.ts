/** HTTP through `node:http`, which does the framing; the engine still makes every decision. */

import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Bridge } from '../bridge.js';
import type { Settings } from '../native.js';
import type { Serving } from './index.js';
import { writeWithBackPressure } from './writable.js';

/** As the native driver's. */
const LIMITS = { maxHeaderSize: 32 << 10, headersTimeout: 30_000, keepAliveTimeout: 75_000 };
const LAST_WRITE_TIMEOUT_MS = 2000;

export async function listen(bridge: Bridge, { host, port }: Settings): Promise<Serving> {
  const server = createServer(LIMITS, (request, response) => exchange(bridge, request, response));
  await once(server.listen(port, host.replace(/^\[|\]$/g, '')), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    finished: new Promise((resolve) => server.once('close', resolve)),
    close() {
      server.close();
      setTimeout(() => server.closeAllConnections(), LAST_WRITE_TIMEOUT_MS).unref();
    },
  };
}

function exchange(bridge: Bridge, request: IncomingMessage, response: ServerResponse): void {
  const { method = '', url = '', rawHeaders, socket } = request;
  let io: number;
  try {
    io = bridge.engine.openHttp(method, url, rawHeaders, socket.remoteAddress);
  } catch {
    // Node's parser lets through some targets that are not URIs.
    response.writeHead(400).end();
    return;
  }
  bridge.connect(io, {
    head(status, headers) {
      response.writeHead(status, headers);
      if (!headers['content-length']) response.flushHeaders();
    },
    write: writeWithBackPressure(bridge, io, response),
    end: () => response.end(),
    abort: () => response.destroy(),
  });
  response.on('close', () => bridge.disconnect(io));
  request.on('data', (chunk: Buffer) => bridge.engine.receive(io, chunk));
  request.on('end', () => bridge.engine.receiveEnd(io));
}
