// What the Node server adds for the cases beyond the main table.
const { z } = require('zod');
const { echo, search, zodSchemas } = require('./tools.js');

const form = { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] };
/** @type {Record<string, Buffer>} */
const blobs = {};

/**
 * @param {import('@chainlesschain/mcp-sdk').MCPServer} server
 * @param {number} templates
 */
exports.addExtras = (server, templates) => {
  server.addTool({ ...search, ...zodSchemas(z), name: 'search_typed' });
  server.addTool({
    name: 'count',
    inputSchema: z.object({ message: z.string(), steps: z.int() }),
    async handler({ message, steps }, ctx) {
      for (let step = 1; step <= steps; step++) ctx.progress(step, steps);
      return message;
    },
  });
  server.addTool({
    name: 'ask',
    inputSchema: echo.inputSchema,
    async handler({ message }, ctx) {
      const answer = await ctx.elicit(message, form);
      return answer.action === 'accept' ? answer.content.text : '';
    },
  });
  server.addTool({
    name: 'touch',
    inputSchema: echo.inputSchema,
    async handler({ message }) {
      server.notifyResourceUpdated('bench://news');
      return message;
    },
  });
  server.addResourceTemplate({
    uriTemplate: 'bench://blob/{size}',
    handler: async ({ size }) => (blobs[size] ??= Buffer.alloc(Number(size), 'abc')),
  });
  for (let shelf = 1; shelf <= templates; shelf++) {
    server.addResourceTemplate({
      uriTemplate: `bench://shelf/${shelf}/{id}`,
      handler: async ({ id }) => `${shelf} ${id}`,
    });
  }
};
