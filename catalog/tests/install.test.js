const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { PROBE, listen, newRegistries, newUser, probeEntry, withProbe } = require('./support.js');

const ids = (servers) => servers.map(({ id }) => id);
const packages = (home) => fs.readdirSync(path.join(home, 'servers/test.example+probe/packages'));

test('an npm server installs, and its data outlives an uninstall but not a purge', async (t) => {
  const { ok, json, fails } = newUser(t);
  await fails(3, /Network +none.*Pass --yes/s, 'install', 'memory');
  const { data, resolved, version } = await json('install', 'memory', '--yes');
  assert.ok(resolved.includes(`@modelcontextprotocol/server-memory@${version}`));
  const entities = JSON.stringify([{ name: 'Ada', entityType: 'person', observations: [] }]);
  await ok('call', 'memory', 'create_entities', `entities=${entities}`);
  await ok('uninstall', 'memory');
  assert.deepEqual(await json('list'), []);
  await ok('install', 'memory', '--yes');
  assert.match(await ok('call', 'memory', 'read_graph'), /Ada/);
  await ok('uninstall', 'memory', '--purge');
  assert.equal(fs.existsSync(data), false);
});

test('a PyPI server installs, reads a page, and is checked for updates', async (t) => {
  const { ok, json, fails } = newUser(t);
  const { url } = await listen(t, (_, response) => response.end('A page on loopback'));
  const { resolved, version, findings } = await json('install', 'fetch', '--yes');
  assert.ok(resolved.includes(`mcp-server-fetch@${version}`));
  assert.deepEqual(findings, []);
  await fails(1, /not a public address/, 'call', 'fetch', 'fetch', `url=${url}`);
  await ok('install', 'fetch', '--set=allow-private-ips=true');
  assert.match(await ok('call', 'fetch', 'fetch', `url=${url}`), /A page on loopback/);
  assert.match((await json('outdated'))[0].latest, /^\d+\.\d+/);
});

test('bad settings and an old runtime stop an install before any download', async (t) => {
  const { fails, env, write, home, folder } = newUser(t);
  await fails(2, /needs the setting url/, 'install', 'postgresql', '--yes');
  await fails(2, /no setting "folder". It has: folders/, 'install', 'filesystem', '--set=folder=.');
  await fails(2, /one of: read-only, read-write/, 'install', 'git', '--set=access=all');
  await fails(2, /Cannot use nowhere/, 'install', 'git', '--set=repository=nowhere');
  await fails(2, /would expose/, 'install', 'filesystem', '--set=folders=~');
  await fails(2, /not an exact version/, 'install', 'memory', '--version=^1.0.0');
  await fails(2, /not a server's id/, 'uninstall', '../..', '--purge');
  assert.equal(fs.existsSync(home), false);

  const runtime = JSON.stringify({ path: '/old/node', version: '20.1.0', prefix: '/old' });
  fs.chmodSync(write('bin/node', `#!/bin/sh\necho '${runtime}'`), 0o755);
  env.PATH = `${folder}/bin:${env.PATH}`;
  await fails(1, /Node 22.5 or later, and \/old\/node is 20.1.0/, 'install', 'sqlite', '--yes');
});

test('an update keeps settings and data, and asks only when it wants more', async (t) => {
  const { ok, json, fails, registries, home } = await withProbe(t, '--set=TOKEN=a long secret');
  await ok('call', PROBE, 'write', 'path=note', 'text=kept');
  await registries.publish('1.10.0');
  const [{ latest, outdated }] = await json('outdated');
  assert.deepEqual([latest, outdated], ['1.10.0', true]);
  assert.deepEqual((await json('update'))[0].config, { TOKEN: '[withheld]' });
  assert.equal(await ok('call', PROBE, 'read', 'path=note'), 'kept');

  await registries.publish('2.0.0', { network: true });
  await fails(3, /Network +any address/, 'update');
  await registries.publish('2.0.1', { tools: [{ name: 'more', inputSchema: {} }] });
  await fails(3, /Tool added: more/, 'update');
  assert.equal(await ok('call', PROBE, 'version'), '1.10.0');
  await ok('update', '--yes');
  assert.equal(await ok('call', PROBE, 'version'), '2.0.1');
  assert.equal(packages(home).length, 1);
});

test('a failed, concurrent or killed update leaves the installed version whole', async (t) => {
  const { ok, fails, start, registries, home } = await withProbe(t, '--set=TOKEN=a long secret');
  await registries.publish('1.1.0', { broken: true });
  await fails(1, /This release is broken, with \[withheld\]/, 'update');
  assert.equal(packages(home).length, 1);

  await registries.publish('1.2.0');
  const downloading = new Promise((resolve) => {
    registries.beforeDownload = () => new Promise(() => resolve());
  });
  const update = start(['update'], { detached: true, stdio: 'ignore' });
  await downloading;
  await fails(1, /Another command is changing/, 'update');
  await fails(1, /Another command is changing/, 'uninstall', PROBE);
  process.kill(-update.pid, 'SIGKILL');
  await once(update, 'exit');
  assert.equal(await ok('call', PROBE, 'version'), '1.0.0');

  registries.beforeDownload = () => {};
  await ok('update');
  assert.equal(await ok('call', PROBE, 'version'), '1.2.0');
  assert.equal(packages(home).length, 1);
});

test('refresh reads every page, skips what is unsafe, and keeps its entries offline', async (t) => {
  const user = newUser(t);
  const registries = await newRegistries(t, user);
  const good = Array.from({ length: 250 }, (_, n) => probeEntry('1.0.0', { name: `a.b/n${n}` }));
  const bad = [
    { name: 'filesystem' },
    { name: '../escape' },
    { identifier: '--global' },
    { version: 'latest' },
    { registryType: 'oci' },
    { environmentVariables: [{ name: 'LD_PRELOAD', value: 'x' }] },
  ];
  registries.entries = [...good, ...bad.map((fault) => probeEntry('1.0.0', fault))];
  const expected = { updated: true, entries: 250, skipped: bad.length, error: null };
  assert.deepEqual(await user.json('refresh'), expected);
  assert.deepEqual(ids(await user.json('search', 'memory')), ['memory']);
  await user.fails(3, /UNREVIEWED/, 'install', 'a.b/n249');

  registries.cursor = 'a&b/0';
  await user.fails(1, /does not end/, 'refresh');
  registries.close();
  await user.fails(1, /offline.*Kept the 250/s, 'refresh');
  assert.equal((await user.json('search')).length, 258);
});

test('what format 1 stored opens whole, and a later format is refused untouched', async (t) => {
  const { json, fails, home } = newUser(t);
  fs.cpSync(path.join(__dirname, 'stored'), home, { recursive: true });
  const [{ id, config, blocked, tools, clients, permissions }] = await json('list');
  assert.deepEqual([id, config, blocked], [PROBE, { TOKEN: '[withheld]' }, ['version']]);
  assert.deepEqual([tools.length, clients], [5, ['/home/ada/.cursor/mcp.json']]);
  assert.deepEqual(permissions.files, [{ path: '/home/ada/notes', access: 'read-only' }]);
  assert.deepEqual(ids(await json('search', 'told')), [PROBE]);
  assert.equal((await json('audit'))[0].kind, 'installed');

  const record = 'servers/test.example+probe/installed.json';
  const uses = [
    ['index.json', 'refresh'],
    ['audit.jsonl', 'audit'],
    [record, 'uninstall', PROBE, '--purge'],
  ];
  for (const [file, ...command] of uses) {
    fs.writeFileSync(path.join(home, file), '{"format":2}');
    await fails(1, /has format 2, and this release reads up to 1/, ...command);
    assert.equal(fs.readFileSync(path.join(home, file), 'utf8'), '{"format":2}');
  }
});
