// The official clients, over each transport and in each era that they speak.
const assert = require('node:assert/strict');
const { describe, test } = require('node:test');
const v1 = {
  ...require('@modelcontextprotocol/sdk/client/index.js'),
  ...require('@modelcontextprotocol/sdk/client/sse.js'),
  ...require('@modelcontextprotocol/sdk/client/stdio.js'),
  ...require('@modelcontextprotocol/sdk/client/streamableHttp.js'),
  ...require('@modelcontextprotocol/sdk/types.js'),
};
const v2 = {
  ...require('@modelcontextprotocol/client'),
  ...require('@modelcontextprotocol/client/stdio'),
};
const { DRIVERS, FIXTURE, launchHttp, textOf } = require('./support.js');

const CLIENTS = [
  { name: 'sdk 1', sdk: v1, revision: '2025-11-25', transports: ['stdio', 'sse', 'http'] },
  {
    name: 'client 2, legacy',
    sdk: v2,
    mode: 'legacy',
    revision: '2025-11-25',
    transports: ['stdio', 'sse', 'http'],
  },
  {
    name: 'client 2, modern',
    sdk: v2,
    mode: 'auto',
    revision: '2026-07-28',
    transports: ['stdio', 'http'],
  },
];

async function connect(t, { sdk, mode }, transportName, env) {
  let transport;
  if (transportName === 'stdio') {
    transport = new sdk.StdioClientTransport({
      command: process.execPath,
      args: [FIXTURE],
      env,
      stderr: 'ignore',
    });
  } else {
    const { url } = await launchHttp(t, env, { auth: { type: 'bearer', token: 'secret' } });
    const options = { requestInit: { headers: { authorization: 'Bearer secret' } } };
    transport =
      transportName === 'sse'
        ? new sdk.SSEClientTransport(new URL(`${url}/v1/sse`), options)
        : new sdk.StreamableHTTPClientTransport(new URL(url), options);
  }
  const capabilities = { elicitation: { form: {} }, sampling: {} };
  const client = new sdk.Client(
    { name: 'test', version: '1' },
    { capabilities, versionNegotiation: { mode } },
  );
  client.setRequestHandler(sdk === v1 ? v1.ElicitRequestSchema : 'elicitation/create', () => ({
    action: 'accept',
    content: { name: 'Ann' },
  }));
  client.setRequestHandler(
    sdk === v1 ? v1.CreateMessageRequestSchema : 'sampling/createMessage',
    ({ params }) => ({
      role: 'assistant',
      model: 'test',
      content: { type: 'text', text: `${params.messages[0].content.text}!` },
    }),
  );
  await client.connect(transport);
  return client;
}

async function exercise(t, client, { sdk, revision }) {
  const call = (name, args = {}, options = {}) =>
    sdk === v1
      ? client.callTool({ name, arguments: args }, undefined, options)
      : client.callTool({ name, arguments: args }, options);
  const isModern = revision === '2026-07-28';

  await t.test('lists and calls tools', async () => {
    const { tools } = await client.listTools();
    assert.deepEqual(tools[0].inputSchema.required, ['a']);
    assert.deepEqual((await call('add', { a: 2 })).structuredContent, { sum: 3 });
    assert.deepEqual(
      (await call('list')).structuredContent,
      isModern ? [1, 2] : { result: [1, 2] },
    );
    const text = '"é\\世\n😀\u2028';
    assert.equal(textOf(await call('echo', { text, times: 100_000 })), text.repeat(100_000));
  });

  await t.test('reads resources and gets prompts', async () => {
    assert.equal((await client.listResources()).resources.length, 2);
    assert.equal((await client.listResourceTemplates()).resourceTemplates.length, 1);
    const read = async (uri) => (await client.readResource({ uri })).contents[0];
    assert.equal((await read('test://text')).text, 'plain');
    assert.equal((await read('test://bytes')).blob, 'AP8=');
    assert.equal((await read('test://item/a%20b')).text, 'item a b');
    await assert.rejects(read('test://none'), /not found/);
    assert.equal((await client.listPrompts()).prompts[0].name, 'greet');
    const { messages } = await client.getPrompt({ name: 'greet', arguments: { who: 'Bo' } });
    assert.equal(messages[0].content.text, 'Greet Bo');
  });

  await t.test('gets each error, and goes on', async () => {
    assert.match(textOf(await call('add', { a: true })), /\/a: .*\(type\)/);
    await assert.rejects(call('none'), { code: -32602 });
    assert.match(textOf(await call('throw')), /^Internal error \(reference \w+\)$/);
    assert.equal(textOf(await call('echo', { text: 'alive' })), 'alive');
  });

  await t.test('gets progress, and a later call first', async () => {
    let waiting;
    const progress = await new Promise((onprogress) => {
      waiting = call('wait', {}, { onprogress });
    });
    assert.deepEqual(progress, { progress: 1, total: 2, message: 'waiting' });
    await call('release');
    assert.equal(textOf(await waiting), 'waited');
  });

  await t.test('answers two questions in turn, and the code before them runs once', async () => {
    assert.equal(textOf(await call('interview')), 'Greet Ann! (1)');
  });

  await t.test('hears of a change to a resource', async () => {
    const method =
      sdk === v1 ? v1.ResourceUpdatedNotificationSchema : 'notifications/resources/updated';
    const updated = new Promise((resolve) => client.setNotificationHandler(method, resolve));
    if (isModern) await client.listen({ resourceSubscriptions: ['test://text'] });
    else await client.subscribeResource({ uri: 'test://text' });
    await call('touch');
    assert.equal((await updated).params.uri, 'test://text');
  });
}

for (const [driver, env] of Object.entries(DRIVERS)) {
  describe(`${driver} driver`, () => {
    for (const kind of CLIENTS) {
      for (const transportName of kind.transports) {
        test(`${kind.name}, ${transportName}`, { timeout: 60_000 }, async (t) => {
          const client = await connect(t, kind, transportName, env);
          const errors = [];
          client.onerror = (error) => errors.push(error);
          try {
            assert.equal(client.getServerVersion().version, '1.2.3');
            if (kind.sdk === v2) assert.equal(client.getNegotiatedProtocolVersion(), kind.revision);
            await exercise(t, client, kind);
            assert.deepEqual(errors, []);
          } finally {
            await client.close();
          }
        });
      }
    }
  });
}
