// `node.js FRAMEWORK OPTIONS_JSON`: an app with a route of its own, and a server mounted at /api.
const { once } = require('node:events');
const { createServer } = require('@chainlesschain/mcp-sdk');

const [framework, options] = process.argv.slice(2);
let cancelled = 0;
const server = createServer(JSON.parse(options))
  .addTool({
    name: 'scoped',
    scopes: ['secrets:read'],
    handler: (_, ctx) => ({ principal: ctx.principal.id }),
  })
  .addTool({ name: 'echo', handler: ({ value }) => value })
  .addTool({
    name: 'wait',
    async handler(_, ctx) {
      ctx.progress(1);
      await once(ctx.signal, 'abort');
      cancelled++;
    },
  })
  .addMethod({
    name: 'fixture/stats',
    handler: () => ({ cancelled, calls: server.metrics().calls }),
  });

const APPS = {
  'node:http': () =>
    require('node:http')
      .createServer((request, response) =>
        server.nodeHandler(request, response, () => response.end('own')),
      )
      .listen(0, '127.0.0.1'),

  express() {
    const express = require('express');
    return express()
      .use(require('compression')({ threshold: 0 }), express.json({ limit: '10mb' }))
      .use('/api', server.nodeHandler)
      .get('/api/own', (_, response) => response.send('own'))
      .listen(0, '127.0.0.1');
  },

  async fastify() {
    const app = require('fastify')({ bodyLimit: 10 << 20 });
    app.all('/api/*', server.nodeHandler);
    app.get('/api/own', () => 'own');
    await app.listen({ port: 0, host: '127.0.0.1' });
    return app.server;
  },

  hono: () => hono((app) => app.all('/api/*', (c) => server.fetch(c.req.raw, c.env))),

  'hono, after a body parser': () =>
    hono((app) =>
      app
        .post('*', async (c, next) => {
          await c.req.json();
          await next();
        })
        .all('/api/*', server.fetch),
    ),
};

function hono(mount) {
  const app = new (require('hono').Hono)().get('/api/own', (c) => c.text('own'));
  return require('@hono/node-server').serve({
    fetch: mount(app).fetch,
    port: 0,
    hostname: '127.0.0.1',
  });
}

Promise.resolve(APPS[framework]()).then(async (listener) => {
  if (!listener.listening) await once(listener, 'listening');
  console.log(`http://127.0.0.1:${listener.address().port}`);
});
