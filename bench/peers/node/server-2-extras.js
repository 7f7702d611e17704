// What server-2 adds for the cases beyond the main table.
import { ResourceTemplate } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { searchConfig } from './official.js';
import { blob, search, shelves, text } from './tools.js';

const withMessage = { inputSchema: z.object({ message: z.string() }) };
const withSteps = { inputSchema: z.object({ message: z.string(), steps: z.int() }) };
const requestedSchema = {
  type: 'object',
  properties: { text: { type: 'string' } },
  required: ['text'],
};

/**
 * @param {import('@modelcontextprotocol/server').McpServer} server
 * @param {(uri: string) => void} notify
 */
export function addExtras(server, notify) {
  const addTemplate = (uri, read) =>
    server.registerResource(uri, new ResourceTemplate(uri, { list: undefined }), {}, read);

  server.server.registerCapabilities({ resources: { subscribe: true } });
  server.registerTool('search_typed', searchConfig, search.handler);
  server.registerTool('count', withSteps, async ({ message, steps }, { mcpReq }) => {
    const { progressToken } = mcpReq._meta;
    for (let progress = 1; progress <= steps; progress++) {
      const params = { progressToken, progress, total: steps };
      await mcpReq.notify({ method: 'notifications/progress', params });
    }
    return text(message);
  });
  server.registerTool('ask', withMessage, async ({ message }, { mcpReq }) =>
    text((await mcpReq.elicitInput({ message, requestedSchema })).content.text),
  );
  server.registerTool('touch', withMessage, async ({ message }) => {
    notify('bench://news');
    return text(message);
  });
  addTemplate('bench://blob/{size}', blob);
  for (const { uri, read } of shelves) addTemplate(uri, read);
}
