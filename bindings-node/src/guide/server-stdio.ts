import type { MCPServer } from '../server.js';
import { ServerTransport } from './server-transport.js';

/** This process's standard input and output. */
export class StdioServerTransport extends ServerTransport {
  #server: MCPServer | undefined;

  constructor(...streams: never[]) {
    super();
    if (streams.length > 0) {
      throw new TypeError('StdioServerTransport takes no streams: give connect() a Transport');
    }
  }

  /** @internal */
  serve(server: MCPServer): Promise<void> {
    this.#server = server;
    return server.start();
  }

  /** Stops the server. */
  async close(): Promise<void> {
    await this.#server?.stop();
  }
}
