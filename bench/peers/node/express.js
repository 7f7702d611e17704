// Express with the official SDK mounted, or with only a fixed reply to fill in, which is its own
// limit: `express.js official | bare http PORT`.
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import express from 'express';
import { withTools } from './official.js';
import { serverInfo } from './tools.js';

const [mounted, , port] = process.argv.slice(2);
const sdk = createMcpHandler(() => withTools(new McpServer(serverInfo)), { legacy: 'reject' });

/** @type {Record<string, express.RequestHandler>} */
const handlers = {
  // Hono's adapter is faster than the SDK's own `toNodeHandler`.
  official: getRequestListener((request, { incoming }) =>
    sdk.fetch(request, { parsedBody: incoming.body }),
  ),
  bare({ body: { id, params } }, response) {
    const content = `[{"type":"text","text":"${params.arguments.message}"}]`;
    // `response.json` would also compute an ETag.
    response.setHeader('content-type', 'application/json');
    response.end(`{"jsonrpc":"2.0","id":${id},"result":{"content":${content}}}`);
  },
};

express().use(express.json()).use('/api', handlers[mounted]).listen(Number(port), '127.0.0.1');
