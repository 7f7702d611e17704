// The benchmark server on @modelcontextprotocol/server 2. Each transport loads only what it needs.
import {
  createMcpHandler,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { withTools } from './official.js';
import { serverInfo } from './tools.js';

const [transport, port] = process.argv.slice(2);
const createServer = () => withTools(new McpServer(serverInfo));

if (transport === 'http') {
  const { legacySessions, listen, withParsedBody } = await import('./http.js');
  const modern = withParsedBody(createMcpHandler(createServer, { legacy: 'reject' }).fetch);
  const legacy = legacySessions(createServer, WebStandardStreamableHTTPServerTransport);
  listen(port, (request) => (request.headers.has('mcp-method') ? modern : legacy)(request));
} else {
  const { serveStdio } = await import('@modelcontextprotocol/server/stdio');
  serveStdio(createServer);
}
