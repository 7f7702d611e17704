const assert = require('node:assert/strict');
const { test } = require('node:test');
const { CommunityRegistry } = require('@chainlesschain/mcp-sdk');
const { PROBE, newRegistries, newUser } = require('../../catalog/tests/support.js');

const ids = (servers) => servers.map(({ id }) => id).join(' ');

test('the catalog is searched in English and Chinese', async (t) => {
  const registry = new CommunityRegistry({ home: newUser(t).home });
  const all = 'filesystem postgresql sqlite git brave-search puppeteer memory fetch';
  assert.equal(ids(await registry.getAll()), all);
  const found = { DATABASE: 'postgresql sqlite', 'web search': 'brave-search', nothing: '' };
  Object.assign(found, { 数据库: 'postgresql sqlite', 打开浏览器: 'puppeteer', 知识: 'memory' });
  for (const [query, expected] of Object.entries(found)) {
    assert.equal(ids(await registry.search(query)), expected);
  }
  assert.equal((await registry.getDetail('sqlite')).permissions.files[0].access, 'read-only');
  await assert.rejects(registry.getDetail('nope'), { name: 'RegistryError', kind: 'not-found' });
  await assert.rejects(registry.install('memory', { confg: {} }), /unknown field `confg`/);
});

test('a server is approved, installed, checked and removed', async (t) => {
  const user = newUser(t);
  const { publish, url } = await newRegistries(t, user);
  await publish('1.0.0');
  Object.assign(process.env, user.env);
  const registry = new CommunityRegistry();
  assert.equal((await registry.refresh({ url })).entries, 1);
  await assert.rejects(registry.install(PROBE, { approve: () => false }), { kind: 'refused' });
  assert.deepEqual(await registry.getInstalled(), []);

  const seen = [];
  const installed = await registry.install(PROBE, {
    config: { TOKEN: 'a long secret' },
    approve: async (permissions) => seen.push(permissions) > 0,
    onProgress: (step) => seen.push(step),
  });
  assert.deepEqual(seen[0], { files: [], network: false, environment: ['TOKEN'] });
  assert.ok(seen.includes('Installing probe 1.0.0'));
  assert.deepEqual(await registry.getInstalled(), [installed]);
  await publish('1.1.0');
  assert.equal((await registry.checkUpdates())[0].latest, '1.1.0');
  assert.deepEqual(await registry.uninstall(PROBE), { id: PROBE, removed: true });
  assert.deepEqual(await registry.uninstall(PROBE), { id: PROBE, removed: false });
});
