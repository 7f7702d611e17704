// The benchmark server on tmcp. Each transport loads only what it needs.
import { ValibotJsonSchemaAdapter } from '@tmcp/adapter-valibot';
import { McpServer } from 'tmcp';
import * as v from 'valibot';
import { echo, search, searchNames, serverInfo } from './tools.js';

const integer = v.pipe(v.number(), v.integer());
const tags = v.array(v.string());

const searchConfig = {
  description: search.description,
  schema: v.object({
    query: v.pipe(v.string(), v.minLength(1)),
    limit: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(100)),
    tags,
  }),
  outputSchema: v.object({
    rows: v.array(v.object({ id: integer, title: v.string(), score: v.number(), tags })),
  }),
};

const server = new McpServer(serverInfo, {
  adapter: new ValibotJsonSchemaAdapter(),
  capabilities: { tools: {}, resources: { subscribe: true } },
});
server.tool(
  { name: 'echo', description: echo.description, schema: v.object({ message: v.string() }) },
  echo.handler,
);
for (const name of searchNames) server.tool({ name, ...searchConfig }, search.handler);
if (process.env.BENCH_EXTRAS) (await import('./tmcp-extras.js')).addExtras(server, searchConfig);

const [transport, port] = process.argv.slice(2);

if (transport === 'http') {
  const { listen } = await import('./http.js');
  const { HttpTransport } = await import('@tmcp/transport-http');
  const http = new HttpTransport(server, { path: '/mcp' });
  listen(port, async (req) => (await http.respond(req)) ?? new Response(null, { status: 404 }));
} else {
  const { StdioTransport } = await import('@tmcp/transport-stdio');
  new StdioTransport(server).listen();
}
