// What handlers and middleware get, and what becomes of their results.
const assert = require('node:assert/strict');
const { AsyncLocalStorage } = require('node:async_hooks');
const { once } = require('node:events');
const { test } = require('node:test');
const { createServer, inputRequired, McpError, ToolError } = require('@chainlesschain/mcp-sdk');
const { type } = require('arktype');
const valibot = require('valibot');
const { z } = require('zod');
const zodMini = require('zod/mini');
const { callTool, request, textOf } = require('./support.js');

const MODERN = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientInfo': { name: 'tëst', version: '1' },
  'io.modelcontextprotocol/clientCapabilities': { elicitation: {}, roots: {} },
};

const serverWith = (tool, options) =>
  createServer({ tools: [{ name: 't', ...tool }], logToStderr: false, ...options });
const call = async (server, args) => (await server.handleMessage(callTool(1, 't', args))).result;
const resultOf = (handler, options) => call(serverWith({ handler }, options));
const callModern = (server, more) =>
  server.handleMessage(request(1, 'tools/call', { name: 't', _meta: MODERN, ...more }));

test('a handler may return text, nothing, a value or a full result', async () => {
  const full = { content: [{ type: 'image', data: 'AA==', mimeType: 'image/png' }] };
  const plain = { title: 't', content: 'a string' };
  assert.equal(textOf(await resultOf(() => 'a\ud83d')), 'a\ufffd');
  assert.deepEqual(await resultOf(async () => {}), { content: [] });
  assert.deepEqual(await resultOf(() => full), full);
  assert.deepEqual((await resultOf(() => plain)).structuredContent, plain);
});

test('a result that JSON cannot hold is an error that names the cause', async () => {
  const cycle = {};
  cycle.self = cycle;
  for (const [value, cause] of [
    [cycle, /circular/],
    [{ n: 1n }, /BigInt/],
    [{ nested: [new Map()] }, /Map/],
    [{ n: 1 / 0 }, /Infinity/],
    [{ toJSON: () => assert.fail('secret') }, /^Internal error/],
    [Number.NaN, /NaN/],
    [() => {}, /Function/],
  ]) {
    const result = await resultOf(() => value);
    assert.equal(result.isError, true);
    assert.match(textOf(result), cause);
  }
  const numeric = serverWith({
    outputSchema: z.object({ n: z.number() }),
    handler: () => ({ n: Number.NaN }),
  });
  assert.match(textOf(await call(numeric)), /NaN/);
});

test('only a ToolError or an McpError reaches the client; onError gets the rest', async () => {
  const throwing = (thrown) => () => Promise.reject(thrown);
  assert.equal(textOf(await resultOf(throwing(new ToolError('no such note')))), 'no such note');
  const { error } = await serverWith({
    handler: throwing(new McpError(7, 'own', [1])),
  }).handleMessage(callTool(1, 't'));
  assert.deepEqual(error, { code: 7, message: 'own', data: [1] });

  for (const thrown of [new Error('secret'), 'secret', Object.create(null), undefined]) {
    const reports = [];
    const result = await resultOf(throwing(thrown), {
      onError: (...report) => reports.push(report),
    });
    const [[reported, { reference }]] = reports;
    assert.equal(textOf(result), `Internal error (reference ${reference})`);
    assert.equal(thrown instanceof Error ? reported : reported.cause, thrown);
  }
  assert.match(
    textOf(await resultOf(throwing(new Error('secret')), { exposeErrors: true })),
    /^secret/,
  );
});

test('an error that quotes a client cannot forge a log line', async (t) => {
  const printed = t.mock.method(console, 'error', () => {});
  await resultOf(() => assert.fail('a\n[mcp] forged\u001b[2J'), { logToStderr: true });
  const [, text] = printed.mock.calls[0].arguments;
  assert.ok(!text.includes('\n') && !text.includes('\u001b'));
  assert.match(JSON.parse(text).error, /forged/);
});

for (const [library, inputSchema] of Object.entries({
  zod: z.object({
    n: z.number().refine((n) => n !== 13, 'unlucky'),
    unit: z.string().default('m'),
  }),
  'zod mini': zodMini.object({
    n: zodMini.number().check(zodMini.refine((n) => n !== 13, 'unlucky')),
    unit: zodMini._default(zodMini.string(), 'm'),
  }),
  'a zod shape': {
    n: z.number().refine((n) => n !== 13, 'unlucky'),
    unit: z.string().default('m'),
  },
  valibot: valibot.object({
    n: valibot.pipe(
      valibot.number(),
      valibot.check((n) => n !== 13, 'unlucky'),
    ),
    unit: valibot.optional(valibot.string(), 'm'),
  }),
  arktype: type({
    n: type('number').narrow((n, ctx) => n !== 13 || ctx.mustBe('not unlucky')),
    unit: 'string = "m"',
  }),
})) {
  test(`${library} describes, checks and fills in arguments`, async () => {
    const server = serverWith({ inputSchema, handler: ({ n, unit }) => n + unit });
    const listed = (await server.handleMessage(request(1, 'tools/list'))).result.tools[0]
      .inputSchema;
    assert.deepEqual(
      [listed.$schema, listed.properties.n.type, listed.required],
      [undefined, 'number', ['n']],
    );
    assert.equal(textOf(await call(server, { n: 2 })), '2m');
    assert.match(textOf(await call(server, { n: true })), /\/n: .*\(type\)/);
    assert.match(textOf(await call(server, { n: 13 })), /\/n: .*unlucky/);
  });
}

test('an integer that JavaScript would round is refused', async () => {
  const server = serverWith({
    inputSchema: { properties: { n: { type: 'integer' } } },
    handler: () => 'ran',
  });
  const message = JSON.stringify(callTool(1, 't', { n: 0 })).replace(':0', ':9007199254740993');
  assert.match(textOf((await server.handleMessage(message)).result), /maximum of 9007199254740991/);
});

test('the context describes its request, even after the call has ended', async () => {
  let ctx;
  const handler = (_, given) => {
    ctx = given;
  };
  await callModern(serverWith({ handler }), { arguments: { a: '世' } });
  assert.deepEqual(
    [
      ctx.method,
      ctx.protocolVersion,
      ctx.params.arguments,
      ctx.meta,
      ctx.client.name,
      ctx.client.capabilities.roots,
    ],
    ['tools/call', '2026-07-28', { a: '世' }, MODERN, 'tëst', {}],
  );
  assert.throws(() => ctx.log('loud', ''), /log level/);
  await assert.rejects(ctx.roots(), /already ended/);
});

test('the context has the arguments as they were sent, where the handler gets others', async () => {
  const inputSchema = { properties: { n: { type: 'integer' } } };
  const server = serverWith({ inputSchema, handler: (args, ctx) => ({ args, sent: ctx.params }) });
  assert.deepEqual((await call(server, { n: '1' })).structuredContent, {
    args: { n: 1 },
    sent: { name: 't', arguments: { n: '1' } },
  });
});

test('each tool keeps a shared schema as it was when the tool was added', async () => {
  const inputSchema = { required: ['a'] };
  const tool = (name) => ({ name, inputSchema, outputSchema: inputSchema, handler: (it) => it });
  const server = createServer({ tools: [tool('one'), tool('two')] });
  inputSchema.required = ['b'];
  server.addTool(tool('three')).removeTool('one');
  const { tools } = (await server.handleMessage(request(1, 'tools/list', { _meta: MODERN })))
    .result;
  assert.deepEqual(
    tools.map(({ name, inputSchema, outputSchema }) => [name, inputSchema, outputSchema]),
    [
      ['two', { required: ['a'], type: 'object' }, { required: ['a'] }],
      ['three', { required: ['b'], type: 'object' }, { required: ['b'] }],
    ],
  );
  assert.equal((await server.handleMessage(callTool(2, 'two', { b: 1 }))).result.isError, true);
});

test('a timeout aborts the signal', async () => {
  let aborted;
  const handler = (_, { signal }) => {
    aborted = once(signal, 'abort').then(() => signal.reason.name);
    return aborted;
  };
  assert.equal(textOf(await call(serverWith({ timeoutMs: 20, handler }))), 'Timed out after 20 ms');
  assert.equal(await aborted, 'AbortError');
});

test('a client without the capability is an error that the handler can catch', async () => {
  const caught = await resultOf((_, ctx) =>
    ctx.elicit('Sure?').catch((error) => `${error.name} ${error.code}`),
  );
  assert.equal(textOf(caught), 'McpError -32021');
  const { error } = await callModern(serverWith({ handler: (_, ctx) => ctx.sample('Hi') }));
  assert.deepEqual(error.data, { requiredCapabilities: { sampling: {} } });
});

test('questions awaited together go out in one round', async () => {
  const form = z.object({ n: z.number().default(5) });
  const later = async (ctx) => (await null) ?? ctx.roots();
  const server = serverWith({
    handler: (_, ctx) => Promise.all([ctx.elicit('n?', form), later(ctx)]),
  });
  const { inputRequests, requestState } = (await callModern(server)).result;
  const [first, second] = Object.keys(inputRequests);
  const inputResponses = { [first]: { action: 'accept' }, [second]: { roots: [] } };
  const { result } = await callModern(server, { inputResponses, requestState });
  assert.deepEqual(result.structuredContent, [{ action: 'accept', content: { n: 5 } }, []]);
});

test('a parked call that expires aborts its handler, whose unawaited question is harmless', async () => {
  let aborted;
  const handler = (_, ctx) => {
    ctx.elicit('Sure?');
    aborted = once(ctx.signal, 'abort');
    return aborted;
  };
  const server = serverWith({ handler }, { limits: { questionTimeoutMs: 20 } });
  const { requestState } = (await callModern(server)).result;
  const keepAlive = setInterval(() => {}, 1000);
  await aborted.finally(() => clearInterval(keepAlive));
  assert.match((await callModern(server, { requestState })).error.message, /expired/);
});

test('inputRequired passes through middleware, and brings back its state', async () => {
  const requests = {
    sure: {
      method: 'elicitation/create',
      params: { message: 'Sure?', requestedSchema: z.object({ yes: z.boolean() }) },
    },
  };
  const handler = (_, { inputResponses, state }) =>
    state ? [state, inputResponses.sure.content] : inputRequired({ requests, state: { step: 1 } });
  const server = serverWith({ handler }, { middleware: [(_, next) => next()] });
  const { requestState } = (await callModern(server)).result;
  const inputResponses = { sure: { action: 'accept', content: { yes: true } } };
  const { result } = await callModern(server, { inputResponses, requestState });
  assert.deepEqual(result.structuredContent, [{ step: 1 }, { yes: true }]);
});

test('middleware nests, sees lists and errors, and shares its async context', async () => {
  const storage = new AsyncLocalStorage();
  const seen = [];
  const server = serverWith(
    { handler: () => storage.getStore() },
    {
      middleware: [
        async (ctx, next) => {
          seen.push(
            await next().then(
              () => ctx.method,
              (error) => Promise.reject(new McpError(error.code, 'hidden')),
            ),
          );
        },
        (ctx, next) => storage.run(`inside ${ctx.method}`, next),
        async (ctx, next) =>
          ctx.method === 'tools/list' ? { ...(await next()), tools: [] } : next(),
      ],
    },
  );
  assert.equal(textOf(await call(server)), 'inside tools/call');
  const { result } = await server.handleMessage(request(1, 'tools/list', { _meta: MODERN }));
  assert.deepEqual([result.tools, result.ttlMs], [[], 0]);
  assert.equal((await server.handleMessage(callTool(1, 'none'))).error.message, 'hidden');
  assert.deepEqual(seen, ['tools/call', 'tools/list']);
});

test('middleware may refuse, answer or retry', async () => {
  let runs = 0;
  const through = (middleware) => resultOf(() => `run ${++runs}`, { middleware: [middleware] });
  assert.equal(textOf(await through(() => Promise.reject(new ToolError('refused')))), 'refused');
  assert.equal(textOf(await through(() => 'cached')), 'cached');
  assert.match(textOf(await through(() => {})), /must await next\(\)/);
  assert.equal(textOf(await through((_, next) => next().then(next))), 'run 2');
});

test('an error whose message is no string does not disturb the results beside it', async () => {
  const odd = Object.assign(new ToolError(), { message: ['first', 'second'] });
  const server = serverWith({
    handler: async ({ fails }) => {
      if (fails) throw odd;
      return await 'own';
    },
  });
  const results = await Promise.all([call(server, { fails: true }), call(server), call(server)]);
  assert.deepEqual(results.map(textOf), ['first,second', 'own', 'own']);
});

test('results too large for one batch all arrive whole', async () => {
  const text = '世'.repeat(12 << 20);
  const server = serverWith({ handler: () => text });
  for (const result of await Promise.all([call(server), call(server)]))
    assert.ok(textOf(result) === text);
});
