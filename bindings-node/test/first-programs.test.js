// The three shapes of a first program: the builder on HTTP with a token, one options object on
// stdio, and an API key. Each uses only full results and plain JSON Schema.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { MCPServerBuilder } = require('@chainlesschain/mcp-sdk');
const { callTool, launch, post, request, textOf } = require('./support.js');

const inputSchema = { type: 'object', properties: { q: { type: 'string' } }, required: ['q'] };
const handler = async ({ q }) => ({ content: [{ type: 'text', text: `found ${q}` }] });

test('a tool, a resource and a prompt behind a bearer token, for any origin', async (t) => {
  const contents = [{ uri: 'shop://offers', text: '[]' }];
  const messages = [{ role: 'user', content: { type: 'text', text: 'Review it' } }];
  const server = new MCPServerBuilder()
    .name('shop')
    .version('1.0.0')
    .description('商店')
    .addTool({ name: 'find', description: '查找', inputSchema, handler })
    .addResource({
      uri: 'shop://offers',
      name: '优惠',
      mimeType: 'application/json',
      handler: async () => ({ contents }),
    })
    .addPrompt({
      name: 'review',
      arguments: [{ name: 'item', required: true }],
      handler: async () => ({ messages }),
    })
    .transport('http', { port: 0, cors: true })
    .auth('bearer', { token: 'token' })
    .build();
  await server.start();
  t.after(() => server.stop());

  const headers = { authorization: 'Bearer token', origin: 'https://example.com' };
  const result = async (message) =>
    (await (await post(`${server.url}/v1/message`, message, headers)).json()).result;
  assert.equal(textOf(await result(callTool(1, 'find', { q: '茶' }))), 'found 茶');
  assert.deepEqual(await result(request(2, 'resources/read', { uri: 'shop://offers' })), {
    contents,
  });
  assert.deepEqual(
    await result(request(3, 'prompts/get', { name: 'review', arguments: { item: '1' } })),
    { messages },
  );
  assert.equal((await post(server.url, request(4, 'ping'))).status, 401);
});

test('one options object on stdio, started without await', async (t) => {
  const program = `require('@chainlesschain/mcp-sdk').createServer({
    name: 'shop', version: '1.0.0', transport: { type: 'stdio' },
    tools: [{ name: 'find', inputSchema: ${JSON.stringify(inputSchema)}, handler: ${handler} }],
  }).start();`;
  const server = launch(t, ['-e', program], { cwd: __dirname });
  server.send(callTool(1, 'find', { q: 'tea' }));
  assert.equal(textOf((await server.receive()).result), 'found tea');
});

test('an API key, with every HTTP option written out', async (t) => {
  const server = new MCPServerBuilder()
    .from({
      transport: 'http',
      port: 0,
      host: '127.0.0.1',
      cors: { enabled: false, origins: ['*'], methods: ['GET'], headers: ['Authorization'] },
      rateLimit: { enabled: true, maxRequests: 1, windowMs: 60_000 },
      sse: { heartbeatInterval: 1000, maxConnections: 1 },
    })
    .auth('api-key', { key: 'key' })
    .addTool({ name: 'find', inputSchema, handler })
    .build();
  await server.start();
  t.after(() => server.stop());

  const find = () =>
    post(`${server.url}/v1/message`, callTool(1, 'find', { q: '' }), { 'x-api-key': 'key' });
  assert.deepEqual([(await find()).status, (await find()).status], [200, 429]);
});
