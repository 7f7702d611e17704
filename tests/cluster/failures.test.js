// What clients see when a replica or Redis fails.
const assert = require('node:assert/strict');
const { randomUUID } = require('node:crypto');
const { writeFileSync } = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { createServer } = require('@chainlesschain/mcp-sdk');
const {
  certificate,
  freePort,
  nginx,
  post,
  temporaryFolder,
  until,
} = require('../deployment/support.js');
const { examples } = require('../support/manual.js');
const { needs } = require('../support/needs.js');
const { call, inSession, openSession, Redis, replica, untilHealth } = require('./support.js');

const OPTIONS = { ...needs('redis', 'nginx'), timeout: 180_000 };
const PING = { method: 'ping' };
/** Past this, a client counts as hung. */
const patience = () => ({ signal: AbortSignal.timeout(30_000) });

async function pair(t) {
  const redis = await Redis.start(t);
  const options = { cluster: redis.option, trustProxy: true };
  const replicas = await Promise.all(
    ['node', 'python'].map((it) => replica(t, it, 'own', options)),
  );
  return { redis, replicas };
}

async function task(url, method, params) {
  const capabilities = { extensions: { 'io.modelcontextprotocol/tasks': {} }, elicitation: {} };
  const _meta = { 'io.modelcontextprotocol/clientCapabilities': capabilities };
  const headers = { 'mcp-name': params.taskId ?? params.name };
  const answer = await (await post(url, method, { ...params, _meta }, { headers })).json();
  return answer.result ?? answer;
}

/**
 * Eight clients with a session and eight without, each calling `echo` with new values until
 * `stop()`. A failed call is only counted, but a wrong answer or a hung call fails the test.
 */
function load(t, url) {
  const clients = Array.from({ length: 16 }, (_, index) => ({
    isLegacy: index % 2 === 0,
    answered: 0,
    failures: [],
  }));
  let isRunning = true;
  async function once(client) {
    if (client.isLegacy) client.session ??= await openSession(url, patience());
    const [value, id] = [randomUUID(), client.answered];
    const response = client.isLegacy
      ? await inSession(url, client.session, { id, ...call('echo', { value }) }, patience())
      : await post(url, 'tools/call', call('echo', { value }).params, patience());
    const text = await response.text();
    if (response.status === 404) client.session = undefined;
    if (!response.ok) return client.failures.push(response.status);
    const answer = JSON.parse(text);
    assert.deepEqual(
      [answer.id, answer.result.structuredContent.value],
      [client.isLegacy ? id : 1, value],
    );
    client.answered++;
  }
  const ended = Promise.all(
    clients.map(async (client) => {
      while (isRunning && !t.signal.aborted) await once(client);
    }),
  );
  return {
    clients,
    /** Resolves when each of these clients has had 20 more answers. */
    progress(some = clients) {
      const goals = some.map(({ answered }) => answered + 20);
      return Promise.race([ended, until(() => some.every((it, at) => it.answered >= goals[at]))]);
    },
    stop() {
      isRunning = false;
      return ended;
    },
  };
}

const balancer = async (t, replicas) =>
  `${await nginx(t, ...replicas.map(({ url }) => url))}/tools/mcp`;

test('a replica is killed under load', OPTIONS, async (t) => {
  const { replicas } = await pair(t);
  const [victim, survivor] = replicas;
  const traffic = load(t, await balancer(t, replicas));
  await traffic.progress();

  const session = await openSession(victim.url);
  const hanging = inSession(survivor.url, session, call('wait', { uri: 'test://x' }), patience());
  const running = await task(victim.url, 'tools/call', call('wait', { uri: 'test://x' }).params);
  const { taskId } = await task(victim.url, 'tools/call', { name: 'interview' });
  let status;
  do {
    status = await task(survivor.url, 'tasks/get', { taskId });
    const answer = { action: 'accept', content: { name: 'Ann' } };
    const keys = Object.keys(status.inputRequests ?? {});
    const inputResponses = Object.fromEntries(keys.map((key) => [key, answer]));
    await task(survivor.url, 'tasks/update', { taskId, inputResponses });
  } while (status.status !== 'completed');

  victim.signal('SIGKILL');
  assert.equal((await hanging).status, 503);
  assert.equal((await inSession(survivor.url, session, PING)).status, 404);
  assert.deepEqual((await task(survivor.url, 'tasks/get', { taskId })).result, status.result);
  const { error } = await task(survivor.url, 'tasks/get', { taskId: running.taskId });
  assert.match(error.message, /cannot be reached/);
  await traffic.progress();
  await traffic.stop();
  // The balancer gives 502 for a request that the victim had taken.
  const failures = new Set(traffic.clients.flatMap(({ failures }) => failures));
  assert.deepEqual(
    [...failures].filter((status) => ![404, 502, 503].includes(status)),
    [],
  );
});

test('Redis is restarted under load', OPTIONS, async (t) => {
  const { redis, replicas } = await pair(t);
  const traffic = load(t, await balancer(t, replicas));
  const stateless = traffic.clients.filter(({ isLegacy }) => !isLegacy);
  await traffic.progress();
  const session = await openSession(replicas[0].url);

  await redis.stop();
  await untilHealth('degraded', replicas);
  const refusal = await inSession(replicas[1].url, session, PING);
  assert.equal(refusal.status, 503);
  assert.match((await refusal.json()).error.message, /link is down/);
  await traffic.progress(stateless);

  await redis.start();
  await untilHealth('ok', replicas);
  await traffic.progress();
  await traffic.stop();
  assert.equal((await inSession(replicas[1].url, session, PING)).status, 200);
  assert.deepEqual(
    stateless.flatMap(({ failures }) => failures),
    [],
  );
  assert.deepEqual(new Set(traffic.clients.flatMap(({ failures }) => failures)), new Set([503]));
});

test('large results pass together, beyond what Redis would publish', OPTIONS, async (t) => {
  const [owner, other] = (await pair(t)).replicas;
  const [session, value] = [await openSession(owner.url), 'x'.repeat(8 << 20)];
  const echo = async () => (await inSession(other.url, session, call('echo', { value }))).json();
  for (const { result } of await Promise.all(Array.from({ length: 6 }, echo))) {
    assert.ok(result.structuredContent.value === value);
  }
});

test('a frozen replica is given up, but not one whose handler blocks', OPTIONS, async (t) => {
  const [[blocked, first], [frozen, second]] = await Promise.all(
    [pair(t), pair(t)].map(async (started) => (await started).replicas),
  );
  const sessions = await Promise.all([openSession(blocked.url), openSession(frozen.url)]);
  await inSession(second.url, sessions[1], PING);
  frozen.signal('SIGSTOP');
  const responses = await Promise.all([
    inSession(first.url, sessions[0], call('block', { ms: 8000 }), patience()),
    inSession(second.url, sessions[1], PING, patience()),
  ]);
  assert.deepEqual(
    responses.map(({ status }) => status),
    [200, 503],
  );
  assert.equal((await inSession(second.url, sessions[1], PING, patience())).status, 404);
});

test('a link needs the right password, and checks its certificate', {
  ...OPTIONS,
  ...needs('openssl'),
}, async (t) => {
  const [cert, key] = Object.entries(certificate(t)).map(([name, pem]) => {
    const file = path.join(temporaryFolder(t), name);
    writeFileSync(file, pem);
    return file;
  });
  const port = await freePort();
  const [{ source: rights }] = examples('docs/cluster.md', 'text');
  const settings = `--tls-port ${port} --tls-auth-clients no --user default off --user mcp on >right ${rights.trim()}`;
  const files = ['--tls-cert-file', cert, '--tls-key-file', key];
  const { option } = await Redis.start(t, ...files, ...settings.split(' '));
  const start = (password, env) => {
    const cluster = { ...option, url: `rediss://mcp:${password}@127.0.0.1:${port}` };
    return replica(t, 'node', 'own', { cluster }, env);
  };
  const trusting = { SSL_CERT_FILE: cert };
  const [owner, other, ...refused] = await Promise.all([
    start('right', trusting),
    start('right', trusting),
    start('wrong', trusting),
    start('right', {}),
  ]);
  assert.equal((await inSession(other.url, await openSession(owner.url), PING)).status, 200);
  await untilHealth('degraded', refused);
});

test('a URL that is not for Redis is refused at build, and not quoted', () => {
  const cluster = { url: 'http://user:hunter2@127.0.0.1', secret: 'a secret for these tests' };
  assert.throws(
    () => createServer({ cluster }),
    ({ message }) => message.includes('cluster.url') && !message.includes('hunter2'),
  );
});
