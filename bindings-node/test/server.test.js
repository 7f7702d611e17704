// The server object: its options, its life, and what it does while serving.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { test } = require('node:test');
const { Worker } = require('node:worker_threads');
const sdk = require('@chainlesschain/mcp-sdk');
const { callTool, post, request, textOf } = require('./support.js');

const whoami = { name: 'whoami', handler: (_, ctx) => ctx.principal ?? {} };

async function started(t, options) {
  const server = sdk.createHttpServer({ port: 0, logToStderr: false, tools: [whoami], ...options });
  t.after(() => server.stop());
  await server.start();
  return server;
}

test('both module systems get the same exports', async () => {
  const imported = await import('@chainlesschain/mcp-sdk');
  for (const [name, value] of Object.entries(sdk)) assert.equal(imported[name], value, name);
  assert.equal(sdk.PROTOCOL_VERSION, '2024-11-05');
  assert.deepEqual(
    [sdk.LATEST_PROTOCOL_VERSION, sdk.SUPPORTED_PROTOCOL_VERSIONS.length],
    ['2026-07-28', 5],
  );
  assert.deepEqual(
    [sdk.AUTH_TYPES, sdk.TRANSPORT_TYPES],
    [
      ['bearer', 'api-key', 'basic', 'custom'],
      ['http', 'stdio'],
    ],
  );
});

test('the transport decides the class', () => {
  assert.ok(sdk.createServer() instanceof sdk.MCPStdioServer);
  assert.ok(sdk.createStdioServer({ encoding: 'utf-8' }) instanceof sdk.MCPStdioServer);
  assert.ok(sdk.createServer({ transport: { type: 'http' } }) instanceof sdk.MCPHttpServer);
});

test('a mistake is an error at build that names it', () => {
  const builder = () => new sdk.MCPServerBuilder();
  for (const [wrong, cause] of [
    [builder().auth('bearer', { token: undefined }), /auth.token must be/],
    [builder().auth('custom', {}), /auth.handler/],
    [builder().transport('http', { prot: 1 }), /prot is unknown; the nearest known key is port/],
    [builder().transport('tcp'), /option transport/],
    [builder().addTool({ name: 't' }), /"t": handler must be a function/],
    [builder().addTool(whoami).addTool(whoami), /already registered/],
    [builder().addTool({ ...whoami, inputSchema: require('zod/v3').z.object({}) }), /use zod 4/],
    [builder().use('logger'), /middleware takes a function/],
  ]) {
    assert.throws(() => wrong.build(), cause);
  }
});

test('an option that would guard the server is never dropped for being a function', () => {
  assert.throws(() => sdk.createHttpServer({ auth: () => false }), /auth is not/);
  assert.throws(() => sdk.createHttpServer({ auth: { type: 'bearer', token: String } }), /token/);
  const cors = { toJSON: () => ({ origins: () => true }) };
  assert.throws(() => sdk.createHttpServer({ cors }), /origins is not/);
  assert.throws(() => sdk.createHttpServer({ authenticate: () => false }), /authenticate/);
  assert.throws(
    () => sdk.createServer({ tools: [{ ...whoami, authorize: () => false }] }),
    /authorize/,
  );
});

test('definitions come and go while it serves', async () => {
  const server = sdk
    .createServer()
    .addTool(whoami)
    .addMethod({ name: 'acme/double', handler: ({ n }) => ({ n: 2 * n }) });
  assert.deepEqual((await server.handleRequest(request(1, 'acme/double', { n: 2 }))).result, {
    n: 4,
  });
  assert.equal(await server.handleMessage({ jsonrpc: '2.0', method: 'initialized' }), undefined);
  assert.deepEqual([server.removeTool('whoami'), server.removeTool('whoami')], [true, false]);
  assert.equal((await server.handleMessage(callTool(1, 'whoami'))).error.code, -32602);
});

test('it stops and starts again', async (t) => {
  const server = await started(t);
  const first = server.url;
  await Promise.all([server.stop(), server.stop()]);
  assert.equal(server.url, undefined);
  await assert.rejects(fetch(`${first}/v1/health`));
  await Promise.all([server.start(), server.start()]);
  assert.equal((await fetch(`${server.url}/v1/health`)).status, 200);
});

test('custom auth names the principal, and fails closed', async (t) => {
  const errors = [];
  const handler = async ({ headers }) => JSON.parse(headers['x-user']);
  const server = await started(t, {
    auth: { type: 'custom', handler },
    onError: (error) => errors.push(error),
  });
  const as = (user) =>
    post(`${server.url}/v1/message`, callTool(1, 'whoami', { padding: 'x'.repeat(1 << 20) }), {
      'x-user': user,
    });
  assert.equal(
    textOf((await (await as('{"id":"ann","admin":true}')).json()).result),
    '{"id":"ann","admin":true}',
  );
  for (const user of ['false', 'throws', '{"name":"no id"}'])
    assert.equal((await as(user)).status, 401);
  assert.equal(errors.length, 2);

  server.setAuth('api-key', { key: 'new' });
  assert.equal((await as('true')).status, 401);
  assert.equal(
    (await fetch(`${server.url}/v1/info`, { headers: { 'x-api-key': 'new' } })).status,
    200,
  );
});

test('events and notifications reach a 2024-11-05 stream, between its two hooks', async (t) => {
  const hooks = [];
  const server = await started(t, {
    onConnect: [() => assert.fail('one hook fails'), (connection) => hooks.push(connection)],
    onDisconnect: (connection) => hooks.push(connection),
  });
  const stream = await fetch(`${server.url}/v1/sse`);
  const [{ id, kind }] = hooks;
  assert.deepEqual(
    [server.sendSSEEvent(id, 'one', { a: 1 }), server.sendSSEEvent('other', 'one', '')],
    [true, false],
  );
  assert.equal(server.broadcast('all', 'x'), 1);
  server.sendNotification('acme/news', { n: 1 });
  await server.stop();
  assert.deepEqual((await stream.text()).split('\n\n'), [
    `event: endpoint\ndata: /mcp/v1/message?sessionId=${id}`,
    'event: one\ndata: {"a":1}',
    'event: all\ndata: x',
    'event: message\ndata: {"jsonrpc":"2.0","method":"acme/news","params":{"n":1}}',
    '',
  ]);
  assert.deepEqual(
    [kind, hooks],
    [
      'sse',
      [
        { id, kind },
        { id, kind },
      ],
    ],
  );
});

test('a worker can serve, and be terminated while it does', async () => {
  const source = `
    const server = require(${JSON.stringify(require.resolve('@chainlesschain/mcp-sdk'))}).createHttpServer({ port: 0 });
    server.start().then(() => require('node:worker_threads').parentPort.postMessage(server.url));`;
  const worker = new Worker(source, { eval: true });
  const [url] = await once(worker, 'message');
  assert.equal((await fetch(`${url}/v1/health`)).status, 200);
  await worker.terminate();
  await assert.rejects(fetch(`${url}/v1/health`));
});

test("mounted, it neither gets round the app's guard nor fails with its response", async (t) => {
  const errors = [];
  const server = sdk.createServer({ onError: (error) => errors.push(error.message) });
  const listener = require('express')()
    .use('/mcp/v1/info', (_, response) => response.sendStatus(401))
    .use('/mcp/v1/health', (_, response, next) => next(response.flushHeaders()))
    .use(server.nodeHandler)
    .listen(0, '127.0.0.1');
  t.after(() => listener.close().closeAllConnections());
  await once(listener, 'listening');
  const origin = `http://127.0.0.1:${listener.address().port}`;
  assert.equal((await fetch(`${origin}/x/mcp/v1/info`)).status, 404);
  await assert.rejects(fetch(`${origin}/mcp/v1/health`).then((response) => response.text()));
  assert.match(errors[0], /could not be written/);
  assert.equal((await post(`${origin}/mcp/v1/message`, request(1, 'ping'))).status, 200);
});
