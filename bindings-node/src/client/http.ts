/** Makes the engine's HTTP requests. Unlike `fetch`, it has no timeout to cut a quiet stream. */

import type { Agent, ClientRequest } from 'node:http';
import type { Channel, Inlet } from './channel.js';

export function openHttp(inlet: Inlet, url: string, givenAgent?: Agent): Channel {
  const http: typeof import('node:http') = require(
    url.startsWith('https:') ? 'node:https' : 'node:http',
  );
  // With a timeout set, Node drops an idle connection before the server says that it will.
  const agent = givenAgent ?? new http.Agent({ keepAlive: true, timeout: 4000 });
  const open = new Map<number, ClientRequest>();

  return {
    request(exchange, { url, method, headers }, body) {
      const end = (error?: NodeJS.ErrnoException): void => {
        open.delete(exchange);
        inlet.engine.httpEnd(exchange, error && (error.message || error.code || error.name));
      };
      try {
        const request = http.request(url, { method, headers, agent }, (response) => {
          inlet.engine.httpHead(exchange, response.statusCode ?? 0, response.rawHeaders);
          response.on('data', (chunk: Buffer) => inlet.engine.httpBody(exchange, chunk));
          response.on('end', end).on('error', end);
        });
        open.set(exchange, request.on('error', end).end(body || undefined));
      } catch (error) {
        end(error as Error);
      }
    },
    abort(exchange) {
      open.get(exchange)?.destroy();
      open.delete(exchange);
    },
    close() {
      if (!givenAgent) agent.destroy();
    },
  };
}
