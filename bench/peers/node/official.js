// The tools as both official SDKs register them. The schemas are built once, not once per server.
import * as z from 'zod';
import { echo, search, searchNames } from './tools.js';

const tags = z.array(z.string());

const echoConfig = {
  description: echo.description,
  inputSchema: z.object({ message: z.string() }),
};

export const searchConfig = {
  description: search.description,
  inputSchema: z.object({ query: z.string().min(1), limit: z.int().min(1).max(100), tags }),
  outputSchema: z.object({
    rows: z.array(z.object({ id: z.int(), title: z.string(), score: z.number(), tags })),
  }),
};

/**
 * @template {{ registerTool: Function }} Server
 * @param {Server} server
 */
export function withTools(server) {
  server.registerTool('echo', echoConfig, echo.handler);
  for (const name of searchNames) server.registerTool(name, searchConfig, search.handler);
  return server;
}
