// Our client against our server.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const { test } = require('node:test');
const { z } = require('zod');
const sdk = require('@chainlesschain/mcp-sdk');
const { ANSWERS, connect, recorder } = require('./fixtures/client/support.js');
const { FIXTURE, textOf } = require('./support.js');

const { Client, ClientError, McpError, SUPPORTED_PROTOCOL_VERSIONS, createServer } = sdk;
const ERAS = ['2026-07-28', '2025-11-25'];
const timeout = 30_000;

function build(options) {
  const onAbort = recorder();
  const server = createServer({ name: 'ours', version: '1', pageSize: 2, ...options });
  const tools = {
    work(args, ctx) {
      ctx.progress(1, 2);
      ctx.log('debug', 'unasked');
      ctx.log('warning', 'careful');
      return args.say;
    },
    async wait(_, ctx) {
      ctx.progress(1);
      onAbort(await once(ctx.signal, 'abort'));
    },
    async ask(_, ctx) {
      const [sampled, roots] = await Promise.all([ctx.sample('?'), ctx.roots()]);
      return `${sampled.content.text} ${roots[0].uri}`;
    },
    elicit: async (_, ctx) => (await ctx.elicit('Who?', { name: z.string() })).content.name,
    async detach(_, ctx) {
      ctx.closeStream();
      await new Promise(setImmediate);
      return 'resumed';
    },
  };
  for (const [name, handler] of Object.entries(tools)) server.addTool({ name, handler });
  server.addResource({ uri: 'note://1', name: 'first', handler: () => 'one' });
  server.addResourceTemplate({
    uriTemplate: 'note://{id}',
    name: 'note',
    complete: { id: (prefix) => [`${prefix}7`] },
    handler: ({ id }) => id,
  });
  server.addPrompt({ name: 'greet', handler: () => 'Hello' });
  return { server, onAbort };
}

async function listen(t, options) {
  const built = build({ transport: 'http', port: 0, rateLimit: false, ...options });
  await built.server.start();
  t.after(() => built.server.stop());
  return built;
}

/** The client is closed before its server stops. */
async function pair(t, way, clientOptions, serverOptions) {
  let client;
  t.after(() => client?.close());
  const built = way === 'memory' ? build(serverOptions) : await listen(t, serverOptions);
  const { url } = built.server;
  const target = { memory: built.server, http: url, sse: `${url}/v1/sse` }[way];
  client = await connect(t, target, clientOptions);
  return { ...built, client };
}

test("a form's own library checks the answer, defaults included", async (t) => {
  const form = z.object({
    age: z
      .int()
      .default(7)
      .refine((age) => age % 2 === 1, 'Even'),
  });
  const handler = (_, ctx) => ctx.elicit('Age?', form);
  const answers = [{}, { age: 2 }];
  const client = await connect(t, createServer().addTool({ name: 'ask', handler }), {
    onElicit: () => ({ action: 'accept', content: answers.shift() }),
  });
  assert.deepEqual((await client.callTool('ask')).structuredContent.content, { age: 7 });
  const message = "The client's answer does not fit: /age: Even";
  await assert.rejects(client.callTool('ask'), { code: -32602, message });
});

for (const protocolVersion of SUPPORTED_PROTOCOL_VERSIONS) {
  for (const way of protocolVersion === ERAS[0] ? ['memory', 'http'] : ['memory', 'http', 'sse']) {
    test(`${protocolVersion} over ${way}`, { timeout }, async (t) => {
      const [onLog, onListChanged, onResourceUpdated] = [recorder(), recorder(), recorder()];
      const options = { ...ANSWERS, protocolVersion, onLog, onListChanged, onResourceUpdated };
      const { server, client, onAbort } = await pair(t, way, options);
      assert.equal(client.protocolVersion, protocolVersion);
      assert.equal(client.server.transport, way === 'memory' ? 'stream' : way);

      const { tools, nextCursor } = await client.listTools();
      assert.deepEqual([tools.length, nextCursor], [5, undefined]);
      assert.equal((await client.request('tools/list')).tools.length, 2);
      assert.equal((await client.listResources()).resources[0].uri, 'note://1');
      assert.equal((await client.listResourceTemplates()).resourceTemplates[0].name, 'note');
      assert.equal((await client.listPrompts()).prompts[0].name, 'greet');
      assert.equal((await client.readResource({ uri: 'note://5' })).contents[0].text, '5');
      assert.equal((await client.getPrompt({ name: 'greet' })).messages[0].content.text, 'Hello');
      const ref = { type: 'ref/resource', uri: 'note://{id}' };
      const { completion } = await client.complete({ ref, argument: { name: 'id', value: '4' } });
      assert.deepEqual(completion.values, ['47']);

      const onProgress = recorder();
      assert.equal(textOf(await client.callTool('work', { say: '雪\n' }, { onProgress })), '雪\n');
      assert.equal((await onProgress.next())[0].total, 2);
      assert.equal((await onLog.next())[0].data, 'careful');
      await client.setLoggingLevel('debug');
      await client.callTool('work');
      assert.equal((await onLog.next())[0].data, 'unasked');

      assert.equal(textOf(await client.callTool('ask')), 'yes file:///work');
      if (protocolVersion >= '2025-06-18')
        assert.equal(textOf(await client.callTool('elicit')), 'Ada');

      await Promise.all(['note://1', 'note://2'].map((uri) => client.subscribeResource(uri)));
      await client.unsubscribeResource('note://1');
      server.notifyResourceUpdated('note://1');
      server.notifyResourceUpdated('note://2');
      assert.deepEqual(await onResourceUpdated.next(), ['note://2']);
      server.removePrompt('greet');
      assert.deepEqual(await onListChanged.next(), ['prompts']);

      const controller = new AbortController();
      const stop = { signal: controller.signal, onProgress: () => controller.abort('enough') };
      await assert.rejects(client.callTool('wait', {}, stop), (reason) => reason === 'enough');
      await onAbort.next();
    });
  }

  test(`${protocolVersion} over stdio`, { timeout }, async (t) => {
    const client = await connect(
      t,
      { command: process.execPath, args: [FIXTURE], stderr: 'ignore' },
      { protocolVersion },
    );
    assert.equal(client.protocolVersion, protocolVersion);
    assert.notEqual((await client.listTools()).tools.length, 0);
  });
}

for (const protocolVersion of ERAS) {
  test(`${protocolVersion}: what a question's handler throws stays with the client`, async (t) => {
    const [secret, onError, seen] = [new Error('secret'), recorder(), recorder()];
    const onElicit = () => Promise.reject(secret);
    const { client } = await pair(t, 'memory', { protocolVersion, onElicit, onError });
    await client.callTool('elicit').then(seen, seen);
    const [outcome] = await seen.next();
    assert.ok(outcome.isError || outcome instanceof ClientError);
    assert.doesNotMatch(JSON.stringify([outcome, outcome.message]), /secret/);
    assert.deepEqual(await onError.next(), [secret]);
  });

  test(`${protocolVersion}: cancelling a call aborts its open question`, { timeout }, async (t) => {
    const [controller, withdrawn] = [new AbortController(), recorder()];
    const onElicit = (_, { signal }) => {
      signal.addEventListener('abort', withdrawn);
      controller.abort();
      return new Promise(() => {});
    };
    const { client } = await pair(t, 'memory', { protocolVersion, onElicit });
    await assert.rejects(client.callTool('elicit', {}, { signal: controller.signal }), {
      name: 'AbortError',
    });
    await withdrawn.next();
  });
}

test('a stream that the server closes is resumed', { timeout }, async (t) => {
  const { client } = await pair(t, 'http', { protocolVersion: '2025-11-25' });
  assert.equal(textOf(await client.callTool('detach')), 'resumed');
});

test('headers authenticate, and close() ends the session', { timeout }, async (t) => {
  const onDisconnect = recorder();
  const { server } = await listen(t, { auth: { type: 'bearer', token: 'key' }, onDisconnect });
  await assert.rejects(Client.connect(server.url), { name: 'ClientError', status: 401 });
  const options = { headers: { Authorization: 'Bearer key' }, protocolVersion: '2025-11-25' };
  const client = await Client.connect(new URL(server.url), options);
  await client.close();
  assert.equal((await onDisconnect.next())[0].kind, 'session');
  await assert.rejects(client.ping(), { kind: 'connection', message: 'The client is closed' });
});

test('a server that is not listening is named in the error', async (t) => {
  const { server } = await listen(t);
  const { url } = server;
  await server.stop();
  await assert.rejects(Client.connect(`${url}?key=secret`), (error) => {
    assert.match(error.message, /127\.0\.0\.1.*ECONNREFUSED/);
    return error.kind === 'connection' && !error.message.includes('secret');
  });
});

test('a timeout cancels the call', { timeout }, async (t) => {
  const { client, onAbort } = await pair(t, 'memory');
  await assert.rejects(client.callTool('wait', {}, { timeoutMs: 20 }), { kind: 'timeout' });
  await onAbort.next();
});

test('a server that stops closes its clients', { timeout }, async (t) => {
  const onClose = recorder();
  const { client, server } = await pair(t, 'memory', { onClose });
  await server.stop();
  assert.equal((await onClose.next())[0].message, 'The server has stopped');
  await assert.rejects(client.listTools(), { kind: 'connection' });
});

test("the official SDK's call shapes", async (t) => {
  const { client } = await pair(t, 'memory');
  const params = { name: 'work', arguments: { say: 'hi' } };
  const onprogress = recorder();
  for (const rest of [[{ onprogress }], [undefined, { onprogress }], [z.any(), { onprogress }]]) {
    assert.equal(textOf(await client.callTool(params, ...rest)), 'hi');
    assert.equal((await onprogress.next())[0].progress, 1);
  }
  assert.equal(textOf(await client.request({ method: 'tools/call', params }, z.any())), 'hi');
});

test("an upstream server's error does not reach a proxy's own client", async (t) => {
  const fail = () => Promise.reject(new McpError(-32050, 'secret', { row: 7 }));
  const upstream = await connect(t, createServer({ methods: [{ name: 'fail', handler: fail }] }));
  const expected = { name: 'ClientError', kind: 'remote', code: -32050, data: { row: 7 } };
  await assert.rejects(upstream.request('fail'), expected);

  const tools = [{ name: 'proxy', handler: () => upstream.request('fail') }];
  const client = await connect(t, createServer({ tools, logToStderr: false }));
  const result = await client.callTool('proxy');
  assert.equal(result.isError, true);
  assert.doesNotMatch(JSON.stringify(result), /secret/);
});

test('mistakes in the target and the options are named', async () => {
  const { server } = build();
  const cases = [
    [42, {}, /target must be/],
    ['localhost:3000', {}, /url must be an http or https URL/],
    [server, { protocolVersion: '2020-01-01' }, /protocolVersion must be one of/],
    [server, { timeOutMs: 1 }, /nearest known key is timeoutMs/],
    [server, { onElicitt() {} }, /onElicitt is unknown/],
    [server, { onLog: true }, /onLog must be a function/],
    [server, { headers: { key: undefined } }, /headers must be an object of strings/],
    [server, { headers: { key: 'a\r\nb: c' } }, /"key", whose value is not printable/],
    [server, { signal: AbortSignal.abort() }, /aborted/],
  ];
  for (const [target, options, message] of cases) {
    await assert.rejects(Client.connect(target, options), message);
  }
});

test('loading the package loads none of the machinery of the client', () => {
  const script = `require('@chainlesschain/mcp-sdk');
    console.log(JSON.stringify([...Object.keys(require.cache), ...process.moduleLoadList]))`;
  const loaded = JSON.parse(execFileSync(process.execPath, ['-e', script], { cwd: __dirname }));
  const heavy = /^NativeModule (https?|child_process)$|[\\/]client[\\/](?!index|error)\w+\.js$/;
  assert.deepEqual(
    loaded.filter((name) => heavy.test(name)),
    [],
  );
});
