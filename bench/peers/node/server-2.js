// The benchmark server on @modelcontextprotocol/server 2. Each transport loads only what it needs.
import {
  createMcpHandler,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { withTools } from './official.js';
import { serverInfo } from './tools.js';

const [transport, port] = process.argv.slice(2);
const extras = process.env.BENCH_EXTRAS ? await import('./server-2-extras.js') : undefined;

function createServer() {
  const server = withTools(new McpServer(serverInfo));
  extras?.addExtras(server, (uri) => handler.notify.resourceUpdated(uri));
  return server;
}

let handler;

if (transport === 'http') {
  const { legacySessions, listen, withParsedBody } = await import('./http.js');
  handler = createMcpHandler(createServer, { legacy: 'reject', maxSubscriptions: 20_000 });
  const modern = withParsedBody(handler.fetch);
  const legacy = legacySessions(createServer, WebStandardStreamableHTTPServerTransport);
  listen(port, (request) => (request.headers.has('mcp-method') ? modern : legacy)(request));
} else {
  const { serveStdio } = await import('@modelcontextprotocol/server/stdio');
  serveStdio(createServer);
}
