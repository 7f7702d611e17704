// The benchmark server on @modelcontextprotocol/sdk 1. Each transport loads only what it needs.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { withTools } from './official.js';
import { serverInfo } from './tools.js';

const [transport, port] = process.argv.slice(2);
const createServer = () => withTools(new McpServer(serverInfo));

if (transport === 'http') {
  const { legacySessions, listen } = await import('./http.js');
  const { WebStandardStreamableHTTPServerTransport } = await import(
    '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js'
  );
  listen(port, legacySessions(createServer, WebStandardStreamableHTTPServerTransport));
} else {
  const { StdioServerTransport } = await import('@modelcontextprotocol/sdk/server/stdio.js');
  await createServer().connect(new StdioServerTransport());
}
