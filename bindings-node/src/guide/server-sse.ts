import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Bridge } from '../bridge.js';
import type { MCPServer } from '../server.js';
import { exchange } from '../transports/node-http.js';
import { ServerTransport } from './server-transport.js';

/** A program may pass a POST to any transport, so each must find the server that it is for. */
const servers = new Map<string, Bridge>();

/** One client's HTTP+SSE stream of 2024-11-05, on a response of your own HTTP server. */
export class SSEServerTransport extends ServerTransport {
  /** The `sessionId` in the query of this client's POSTs. */
  readonly sessionId: string = randomUUID();
  onclose?: () => void;
  readonly #endpoint: string;
  readonly #response: ServerResponse;
  #bridge: Bridge | undefined;

  /** `endpoint` is the path of the route that calls {@link handlePostMessage}. */
  constructor(endpoint: string, response: ServerResponse) {
    super();
    this.#endpoint = endpoint;
    this.#response = response;
  }

  /** @internal */
  async serve({ bridge }: MCPServer): Promise<void> {
    if (this.#bridge) throw new Error('The transport is already connected');
    this.#bridge = bridge;
    const response = this.#response;
    if (response.destroyed) return this.onclose?.();
    servers.set(this.sessionId, bridge);
    response.once('close', () => {
      servers.delete(this.sessionId);
      this.onclose?.();
    });
    exchange(bridge, response.req, response, {
      target: '/mcp/v1/sse',
      ownStream: { messagePath: this.#endpoint, sessionId: this.sessionId },
    });
  }

  /**
   * Serves a POST, for whichever open stream its query names. A body that a parser such as
   * `express.json()` has read is taken from `parsedBody`, else from `request.body`.
   */
  async handlePostMessage(
    request: IncomingMessage,
    response: ServerResponse,
    parsedBody?: unknown,
  ): Promise<void> {
    if (!this.#bridge) throw new Error('The transport is not connected');
    const sessionId = new URLSearchParams(request.url?.split('?')[1]).get('sessionId') ?? '';
    // The engine refuses an id that it does not know.
    exchange(servers.get(sessionId) ?? this.#bridge, request, response, {
      target: `/mcp/v1/message?sessionId=${encodeURIComponent(sessionId)}`,
      body: parsedBody,
    });
    if (!response.destroyed) await new Promise((resolve) => response.once('close', resolve));
  }

  /** Ends this client's stream and cancels its calls. */
  async close(): Promise<void> {
    this.#response.end();
  }
}
