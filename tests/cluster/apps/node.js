// `node.js own|mounted|workers OPTIONS_JSON`: one replica, or two workers. python.py is its twin.
const cluster = require('node:cluster');
const { once } = require('node:events');
const { createServer } = require('@chainlesschain/mcp-sdk');

const [mode, options] = process.argv.slice(2);
const NAME = { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] };
let interviews = 0;

const server = createServer({ transport: 'http', port: 0, ...JSON.parse(options) })
  .addTool({ name: 'echo', handler: ({ value }) => ({ value, pid: process.pid }) })
  .addTool({ name: 'touch', handler: ({ uri }) => server.notifyResourceUpdated(uri) })
  .addTool({
    name: 'wait',
    task: true,
    async handler({ uri }, ctx) {
      ctx.progress(1);
      await once(ctx.signal, 'abort');
      server.notifyResourceUpdated(uri);
    },
  })
  .addTool({
    name: 'interview',
    task: true,
    async handler(_, ctx) {
      const before = ++interviews;
      const first = await ctx.elicit('Who?', NAME);
      const second = await ctx.elicit('Who else?', NAME);
      return `${first.content.name} and ${second.content.name}, ${interviews - before} more runs`;
    },
  })
  .addTool({
    name: 'block',
    handler: ({ ms }) => String(Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)),
  });

if (mode === 'workers' && cluster.isPrimary) {
  Promise.all([cluster.fork(), cluster.fork()].map((worker) => once(worker, 'listening'))).then(
    ([[{ port }]]) => console.log(`http://127.0.0.1:${port}/mcp`),
  );
} else if (mode === 'mounted') {
  const listener = require('express')()
    .use(server.nodeHandler)
    .listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
} else {
  server.start().then(() => cluster.isPrimary && console.log(server.url));
}
