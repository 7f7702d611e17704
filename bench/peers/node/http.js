// HTTP for the Node peers, on Hono's adapter, which avoids building full Request objects.
import { serve } from '@hono/node-server';

/** @typedef {(request: Request) => Promise<Response>} Handler */

/**
 * @param {string} port
 * @param {Handler} fetch
 */
export function listen(port, fetch) {
  serve({ hostname: '127.0.0.1', port: Number(port), fetch }).keepAliveTimeout = 75_000;
}

/**
 * Reads the body ahead of an official SDK, whose own reader needs a slow web stream.
 * @param {(request: Request, options: { parsedBody: unknown }) => Promise<Response>} handler
 * @returns {Handler}
 */
export function withParsedBody(handler) {
  return async (request) => handler(request, { parsedBody: await request.json() });
}

/**
 * Gives each legacy session its own server and transport, as the official SDKs require.
 * @param {() => { connect: Function }} createServer
 * @param {new (options: any) => { handleRequest: Function }} Transport
 */
export function legacySessions(createServer, Transport) {
  const sessions = new Map();

  async function openSession() {
    const transport = new Transport({
      enableJsonResponse: true,
      sessionIdGenerator: () => crypto.randomUUID(),
      /** @param {string} id */
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await createServer().connect(transport);
    return transport;
  }

  return withParsedBody(async (request, options) => {
    const transport = sessions.get(request.headers.get('mcp-session-id')) ?? (await openSession());
    return transport.handleRequest(request, options);
  });
}
