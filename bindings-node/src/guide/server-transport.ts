import type { MCPServer } from '../server.js';

/** A transport that the engine frames itself. */
export abstract class ServerTransport {
  /** @internal */
  abstract serve(server: MCPServer): Promise<void>;
}
