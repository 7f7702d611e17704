// The benchmark server in Node: `node.js stdio | http PORT`.
const { MCPServerBuilder } = require('@chainlesschain/mcp-sdk');
const { echo, search } = require('./tools.js');

const [transport, port] = process.argv.slice(2);
const fillers = Number(process.env.BENCH_FILLERS ?? 0);

const builder = new MCPServerBuilder().name('bench').version('1.0.0').addTool(echo).addTool(search);
for (let index = 0; index < fillers; index++) {
  builder.addTool({ ...search, name: `filler_${index}` });
}
if (transport === 'http') {
  builder.transport('http', {
    port: Number(port),
    rateLimit: { enabled: false },
    sse: { maxConnections: 20_000 },
  });
}
const server = builder.build();
if (process.env.BENCH_EXTRAS) {
  require('./extras.js').addExtras(server, Number(process.env.BENCH_EXTRAS));
}
server.start();
