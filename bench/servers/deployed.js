// The Node server as a team would deploy it: `deployed.js WAY http PORT`.
// Auth, TLS, the rate limit and the cluster come as options in BENCH_OPTIONS.
const { createServer } = require('@chainlesschain/mcp-sdk');
const { echo, search } = require('./tools.js');

const way = process.argv[2];
const host = '127.0.0.1';
const port = Number(process.argv[4]);

const server = createServer({
  name: 'bench',
  version: '1.0.0',
  tools: [echo, search],
  transport: { type: 'http', port },
  rateLimit: { enabled: false },
  ...JSON.parse(process.env.BENCH_OPTIONS ?? '{}'),
});
if (way === 'middleware') server.use(async (_, next) => next());

/** @type {Record<string, () => unknown>} */
const mountings = {
  http: () => require('node:http').createServer(server.nodeHandler).listen(port, host),
  express() {
    const express = require('express');
    express().use(express.json()).use('/api', server.nodeHandler).listen(port, host);
  },
  fastify: () =>
    require('fastify').fastify().all('/api/*', server.nodeHandler).listen({ port, host }),
  hono() {
    const { fetch } = new (require('hono').Hono)().all('/api/*', server.fetch);
    require('@hono/node-server').serve({ fetch, port, hostname: host });
  },
};

if (way in mountings) mountings[way]();
else server.start();
