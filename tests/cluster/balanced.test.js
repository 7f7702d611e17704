// The official clients, through a round-robin balancer, against replicas that share only Redis.
const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const v1 = {
  ...require('@modelcontextprotocol/sdk/client/index.js'),
  ...require('@modelcontextprotocol/sdk/client/sse.js'),
  ...require('@modelcontextprotocol/sdk/client/streamableHttp.js'),
  ...require('@modelcontextprotocol/sdk/types.js'),
};
const v2 = require('@modelcontextprotocol/client');
const { TasksClientExtension } = require('@modelcontextprotocol/client/ext/tasks');
const { Client } = require('@chainlesschain/mcp-sdk');
const { Fixture } = require('../conformance/fixture.js');
const LANGUAGES = require('../conformance/languages.js');
const { nginx, post, until } = require('../deployment/support.js');
const { examples, ROOT } = require('../support/manual.js');
const { needs } = require('../support/needs.js');
const { call, inSession, openSession, Redis, replica } = require('./support.js');

const OPTIONS = { ...needs('redis', 'nginx'), timeout: 180_000 };
const ANN = { action: 'accept', content: { name: 'Ann' } };
const CLIENTS = {
  'sdk 1': { sdk: v1 },
  'sdk 1 over SSE': { sdk: v1, isSse: true },
  'client 2, legacy': { sdk: v2, mode: 'legacy' },
  'client 2 over SSE': { sdk: v2, mode: 'legacy', isSse: true },
  'client 2, modern': { sdk: v2, mode: 'auto' },
};

async function connect(t, url, { sdk, mode, isSse }, extensions) {
  const client = new sdk.Client(
    { name: 'test', version: '1' },
    { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode }, extensions },
  );
  client.setRequestHandler(sdk === v1 ? v1.ElicitRequestSchema : 'elicitation/create', () => ANN);
  const updated = [];
  client.setNotificationHandler(
    sdk === v1 ? v1.ResourceUpdatedNotificationSchema : 'notifications/resources/updated',
    ({ params }) => updated.push(params.uri),
  );
  t.after(() => client.close());
  await client.connect(
    isSse
      ? new sdk.SSEClientTransport(new URL(`${url}/v1/sse`))
      : new sdk.StreamableHTTPClientTransport(new URL(url)),
  );
  const subscribe = (uri) =>
    mode === 'auto'
      ? client.listen({ resourceSubscriptions: [uri] })
      : client.subscribeResource({ uri });
  const callTool = (name, args = {}, options = {}) =>
    client.callTool({ name, arguments: args }, ...(sdk === v1 ? [undefined, options] : [options]));
  return { callTool, subscribe, updated };
}

async function exercise(t, url, kind) {
  const { callTool, subscribe, updated } = await connect(t, url, kind);
  const touch = (uri) => post(url, 'tools/call', call('touch', { uri }).params);
  for (const uri of ['test://open', 'test://touched', 'test://cancelled']) await subscribe(uri);
  // A client opens its stream in its own time.
  await until(async () => (await touch('test://open')).ok && updated.length > 0);
  const count = (uri) => updated.filter((heard) => heard === uri).length;

  for (let times = 1; times <= 4; times++) {
    await touch('test://touched');
    await until(() => count('test://touched') === times);
  }
  for (let times = 1; times <= 2; times++) {
    const { content } = await callTool('interview');
    assert.equal(content[0].text, 'Ann and Ann, 0 more runs');

    const stop = new AbortController();
    const options = { signal: stop.signal, onprogress: () => stop.abort() };
    await assert.rejects(callTool('wait', { uri: 'test://cancelled' }, options));
    await until(() => count('test://cancelled') === times);
  }
  assert.equal(count('test://touched'), 4);
}

async function followTasks(t, url) {
  const tasks = new TasksClientExtension();
  const { subscribe, updated } = await connect(t, url, CLIENTS['client 2, modern'], [tasks]);
  await subscribe('test://task');

  const { task } = await tasks.callTool({ name: 'interview' });
  const onUpdate = ({ inputRequests = {} }) =>
    tasks.update(
      task.taskId,
      Object.fromEntries(Object.keys(inputRequests).map((key) => [key, ANN])),
    );
  const { result } = await tasks.waitFor(task.taskId, { onUpdate });
  assert.equal(result.content[0].text, 'Ann and Ann, 0 more runs');

  const waiting = await tasks.callTool({ name: 'wait', arguments: { uri: 'test://task' } });
  await tasks.cancel(waiting.task.taskId);
  assert.equal((await tasks.waitFor(waiting.task.taskId)).status, 'cancelled');
  await until(() => updated.length === 1);
}

/** Each list of replicas has two processes that serve. */
const LAYOUTS = {
  'on their own ports': [
    ['node', 'own'],
    ['python', 'own'],
  ],
  mounted: [
    ['node', 'mounted'],
    ['python', 'mounted'],
  ],
  "under Node's cluster module": [['node', 'workers']],
  "under uvicorn's workers": [['python', 'workers']],
};

for (const [layout, replicas] of Object.entries(LAYOUTS)) {
  test(`replicas ${layout}`, OPTIONS, async (t) => {
    const options = { cluster: (await Redis.start(t)).option, trustProxy: true };
    const started = await Promise.all(replicas.map((kind) => replica(t, ...kind, options)));
    const url = `${await nginx(t, ...started.map(({ url }) => url))}/tools/mcp`;
    const serving = new Set();
    await until(async () => {
      const response = await post(url, 'tools/call', call('echo', { value: '' }).params);
      return serving.add((await response.json()).result.structuredContent.pid).size === 2;
    });

    for (const [name, kind] of Object.entries(CLIENTS)) {
      await t.test(name, (t) => exercise(t, url, kind));
    }
    await t.test('client 2 with tasks', (t) => followTasks(t, url));
    await t.test('our client', async () => {
      const client = await Client.connect(url, { onElicit: () => ANN });
      t.after(() => client.close());
      assert.match((await client.callTool({ name: 'interview' })).content[0].text, /^Ann and Ann/);
    });
  });
}

test("the manual's example runs", OPTIONS, async (t) => {
  const { url, secret } = (await Redis.start(t)).option;
  const [{ source }] = examples('docs/cluster.md', 'js');
  const { status, stderr } = spawnSync(
    process.execPath,
    ['--input-type=module', '--eval', source],
    {
      cwd: ROOT,
      env: { ...process.env, REDIS_URL: url, MCP_CLUSTER_SECRET: secret },
      encoding: 'utf8',
    },
  );
  assert.deepEqual([status, stderr], [0, '']);
});

test('each language serves a session of each other', OPTIONS, async (t) => {
  const options = { cluster: (await Redis.start(t)).option };
  const fixtures = LANGUAGES.map((language) => new Fixture(language, 0, { options }));
  t.after(() => Promise.all(fixtures.map((fixture) => fixture.stop())));
  const urls = await Promise.all(fixtures.map((fixture) => fixture.listening()));
  for (const owner of urls) {
    const session = await openSession(owner);
    for (const url of urls) {
      assert.deepEqual(
        (await (await inSession(url, session, { method: 'ping' })).json()).result,
        {},
      );
    }
  }
});

test('a Python worker that has had no request can notify', OPTIONS, async (t) => {
  const options = { cluster: (await Redis.start(t)).option };
  const { url } = await replica(t, 'node', 'own', options);
  const { subscribe, updated } = await connect(t, url, CLIENTS['client 2, modern']);
  await subscribe('test://unprompted');
  await replica(t, 'python', 'notifier', options);
  await until(() => updated.length === 1);
});

test('the rate limit is shared', OPTIONS, async (t) => {
  const options = { cluster: (await Redis.start(t)).option, rateLimit: { maxRequests: 5 } };
  const [first, second] = await Promise.all(
    ['node', 'python'].map((language) => replica(t, language, 'own', options)),
  );
  const session = await openSession(second.url);
  // This is free. After two of them, the second has heard all that the first said before.
  const sync = () => inSession(first.url, session, { id: undefined, method: 'initialized' });
  await sync();
  for (let left = 4; left > 0; left--) assert.ok((await post(first.url, 'tools/list')).ok);
  // The time for which a replica gathers its counts.
  await sleep(25);
  await sync().then(sync);
  assert.equal((await post(second.url, 'tools/list')).status, 429);
});
