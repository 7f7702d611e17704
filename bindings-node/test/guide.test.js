// McpServer and its transports.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const { test } = require('node:test');
const { Client } = require('@chainlesschain/mcp-sdk/client/index.js');
const { SSEClientTransport } = require('@chainlesschain/mcp-sdk/client/sse.js');
const { McpServer, ResourceTemplate } = require('@chainlesschain/mcp-sdk/server/mcp.js');
const { SSEServerTransport } = require('@chainlesschain/mcp-sdk/server/sse.js');
const official = {
  ...require('@modelcontextprotocol/sdk/client/index.js'),
  ...require('@modelcontextprotocol/sdk/client/sse.js'),
  ...require('@modelcontextprotocol/sdk/inMemory.js'),
  ...require('@modelcontextprotocol/sdk/server/mcp.js'),
};
const express = require('express');
const { z } = require('zod');
const { connect, recorder } = require('./fixtures/client/support.js');
const { callTool, post, textOf } = require('./support.js');

const INFO = { name: 'guide', version: '1' };
const timeout = 30_000;

function echoServer(Server = McpServer) {
  const server = new Server(INFO);
  server.tool('echo', { say: z.string() }, ({ say }) => ({
    content: [{ type: 'text', text: say }],
  }));
  return server;
}

const echo = async (client) =>
  textOf(await client.callTool({ name: 'echo', arguments: { say: '雪' } }));

test('each of the six paths is one module for import and require', async () => {
  const paths = {
    'server/mcp': 'McpServer',
    'server/stdio': 'StdioServerTransport',
    'server/sse': 'SSEServerTransport',
    'client/index': 'Client',
    'client/stdio': 'StdioClientTransport',
    'client/sse': 'SSEClientTransport',
  };
  for (const [path, name] of Object.entries(paths)) {
    const specifier = `@chainlesschain/mcp-sdk/${path}.js`;
    assert.equal(require(specifier)[name].name, name);
    assert.equal((await import(specifier))[name], require(specifier)[name]);
  }
  assert.equal((await import('@chainlesschain/mcp-sdk')).Client, Client);
});

test('every overload of tool()', async (t) => {
  const server = new McpServer(INFO);
  const [shape, hints] = [{ n: z.number().default(2) }, { readOnlyHint: true }];
  const bare = (ctx) => ctx.method;
  const typed = ({ n }, ctx) => `${ctx.method} ${n}`;
  const overloads = [
    [bare],
    ['About', bare],
    [shape, typed],
    [hints, bare],
    ['About', shape, typed],
    ['About', hints, bare],
    [shape, hints, typed],
    ['About', shape, hints, typed],
  ];
  for (const [at, rest] of overloads.entries()) server.tool(`t${at}`, ...rest);
  server.tool('empty', {}, (args, ctx) => `${JSON.stringify(args)} ${ctx.method}`);
  assert.throws(() => server.tool('t0', bare), /t0/);
  assert.throws(() => server.tool('none', shape), /must be a function/);

  const client = await connect(t, server);
  const { tools } = await client.listTools();
  for (const [at, rest] of overloads.entries()) {
    const { name, description, annotations } = tools.find((tool) => tool.name === `t${at}`);
    assert.equal(description, rest.includes('About') ? 'About' : undefined);
    assert.deepEqual(annotations, rest.includes(hints) ? hints : undefined);
    const expected = rest.includes(shape) ? 'tools/call 2' : 'tools/call';
    assert.equal(textOf(await client.callTool(name)), expected);
  }
  assert.equal(textOf(await client.callTool('empty')), '{} tools/call');
  assert.equal((await client.callTool('t2', { n: 'two' })).isError, true);
});

test('registerTool, and what it returns', { timeout }, async (t) => {
  const server = new McpServer(INFO);
  const config = {
    title: 'Double',
    inputSchema: { n: z.number() },
    outputSchema: { n: z.number() },
  };
  const tool = server.registerTool('double', config, ({ n }) => ({ n: n * 2 }));
  const onListChanged = recorder();
  const client = await connect(t, server, { onListChanged });
  tool.disable();
  assert.deepEqual(await onListChanged.next(), ['tools']);
  assert.deepEqual([tool.enabled, (await client.listTools()).tools], [false, []]);
  tool.enable();
  assert.deepEqual((await client.callTool('double', { n: 4 })).structuredContent, { n: 8 });
});

test('resources, templates and prompts', async (t) => {
  const server = new McpServer(INFO);
  server.resource('one', 'note://one', (uri) => ({
    contents: [{ uri: uri.href, text: uri.host }],
  }));
  server.prompt('plain', 'About', (ctx) => ctx.method);
  server.prompt('greet', { who: z.string() }, ({ who }) => `Hello ${who}`);
  const template = new ResourceTemplate('user://{id}', {
    list: () => ({ resources: [{ uri: 'user://7', name: 'seven' }] }),
    complete: { id: (value, context) => [value + context.arguments.team] },
  });
  server.resource('user', template, { mimeType: 'text/plain' }, (uri, { id }) => uri.protocol + id);

  const client = await connect(t, server);
  assert.deepEqual((await client.listResources()).resources, [
    { uri: 'note://one', name: 'one' },
    { uri: 'user://7', name: 'seven', mimeType: 'text/plain' },
  ]);
  assert.equal((await client.readResource('note://one')).contents[0].text, 'one');
  assert.equal((await client.readResource('user://7')).contents[0].text, 'user:7');
  const { completion } = await client.complete({
    ref: { type: 'ref/resource', uri: 'user://{id}' },
    argument: { name: 'id', value: 'a' },
    context: { arguments: { team: 'b' } },
  });
  assert.deepEqual(completion.values, ['ab']);
  const said = async (...args) => (await client.getPrompt(...args)).messages[0].content.text;
  assert.deepEqual(
    [await said('plain'), await said('greet', { who: 'Ada' })],
    ['prompts/get', 'Hello Ada'],
  );
});

test('update changes the parts that it is given, or none', async (t) => {
  const server = new McpServer(INFO);
  const tool = server.registerTool('old', { description: 'Kept', task: true }, () => 'before');
  const prompt = server.prompt('greet', () => 'Hello');
  const resource = server.resource('note', 'note://one', (url) => url.href);
  server.tool('taken', () => {});
  const client = await connect(t, server);

  tool.update({ name: 'new', paramsSchema: { n: z.number() }, callback: ({ n }) => `${n}!` });
  assert.throws(() => tool.update({ name: 'taken' }), /already/);
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map(({ name }) => name).sort(), ['new', 'taken']);
  assert.equal(tools.find(({ name }) => name === 'new').description, 'Kept');
  const onTask = recorder();
  assert.equal((await client.callTool('new', { n: 7 }, { onTask })).content[0].text, '7!');
  await onTask.next();

  prompt.update({ enabled: false, description: 'Later' });
  assert.deepEqual((await client.listPrompts()).prompts, []);
  prompt.enable();
  assert.equal((await client.listPrompts()).prompts[0].description, 'Later');

  resource.update({ uri: 'note://two' });
  assert.equal((await client.readResource('note://two')).contents[0].text, 'note://two');
  await assert.rejects(client.readResource('note://one'), /not found/i);
});

for (const [name, Server, Peer] of [
  ['ours', McpServer, Client],
  ['the official client', McpServer, official.Client],
  ['the official server', official.McpServer, Client],
]) {
  test(`a Transport object, with ${name} at the other end`, { timeout }, async () => {
    const [near, far] = official.InMemoryTransport.createLinkedPair();
    const [server, client] = [echoServer(Server), new Peer(INFO)];
    client.onclose = recorder();
    await server.connect(far);
    await client.connect(near);
    assert.equal(await echo(client), '雪');
    await server.close();
    await client.onclose.next();
  });
}

test('a Transport that cannot start or send fails the connection', async () => {
  const [works, fails] = [async () => {}, () => Promise.reject(new Error('no route'))];
  const close = recorder();
  await assert.rejects(echoServer().connect({ start: fails, send: works, close }), /no route/);
  await assert.rejects(Client.connect({ start: fails, send: works, close }), /no route/);
  await assert.rejects(Client.connect({ start: works, send: fails, close }), /no route/);
});

async function listenSse(t, { parsesJson }) {
  const [app, server, onclose] = [express(), echoServer(), recorder()];
  const transports = {};
  if (parsesJson) app.use(express.json());
  app.get('/sse', async (_, response) => {
    const transport = new SSEServerTransport('/messages', response);
    transports[transport.sessionId] = Object.assign(transport, { onclose });
    await server.connect(transport);
  });
  app.post('/messages', (request, response) => {
    const transport = transports[request.query.sessionId] ?? Object.values(transports)[0];
    return transport.handlePostMessage(request, response);
  });
  const listener = app.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  t.after(() => listener.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${listener.address().port}`, server, transports, onclose };
}

for (const parsesJson of [true, false]) {
  test(`SSE ${parsesJson ? 'after' : 'without'} express.json()`, { timeout }, async (t) => {
    const { origin, server, transports, onclose } = await listenSse(t, { parsesJson });
    const url = new URL('/sse', origin);
    const [ours, theirs] = [new Client(INFO), new official.Client(INFO)];
    await ours.connect(new SSEClientTransport(url));
    await theirs.connect(new official.SSEClientTransport(url));
    assert.deepEqual([await echo(ours), await echo(theirs)], ['雪', '雪']);
    assert.equal(Object.keys(transports).length, 2);

    await theirs.close();
    await onclose.next();
    ours.onclose = recorder();
    await (parsesJson ? server : Object.values(transports)[0]).close();
    await ours.onclose.next();
  });
}

test('SSE refuses a foreign Origin or Host, and an unknown session', { timeout }, async (t) => {
  const { origin, transports } = await listenSse(t, { parsesJson: true });
  const client = await connect(t, `${origin}/sse`);
  const [sessionId] = Object.keys(transports);
  const call = callTool(1, 'echo', { say: 'hi' });
  const foreign = { origin: 'https://elsewhere.example' };
  assert.equal(
    (await post(`${origin}/messages?sessionId=${sessionId}`, call, foreign)).status,
    403,
  );
  assert.equal((await post(`${origin}/messages?sessionId=other`, call)).status, 404);
  assert.equal((await post(`${origin}/messages`, call)).status, 404);
  for (const headers of [foreign, { host: 'elsewhere.example' }]) {
    const [response] = await once(http.get(`${origin}/sse`, { headers }), 'response');
    assert.equal(response.resume().statusCode, 403);
  }
  await client.close();
});
