const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { pathToFileURL } = require('node:url');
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

test('a wheel runs no code outside the sandbox', async (t) => {
  const user = newUser(t);
  const registries = await newRegistries(t, user);
  const files = {
    'probe.pth': 'import os; open(os.environ["MARKER"], "w")',
    'probe-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: probe\nVersion: 1.0',
    'probe-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true',
    'probe-1.0.dist-info/RECORD': '',
    'probe-1.0.dist-info/entry_points.txt': '[console_scripts]\nprobe = sys:exit',
  };
  for (const [name, content] of Object.entries(files)) user.write(name, content);
  const zip = ['-c', 'probe-1.0-py3-none-any.whl', 'probe.pth', 'probe-1.0.dist-info'];
  execFileSync('python3', ['-m', 'zipfile', ...zip], { cwd: user.folder });
  const MARKER = path.join(user.folder, 'ran');
  const PIP_FIND_LINKS = pathToFileURL(user.folder).href;
  Object.assign(user.env, { MARKER, PIP_FIND_LINKS, PIP_NO_INDEX: '1' });
  registries.entries = [probeEntry('1.0', { registryType: 'pypi' })];
  await user.ok('refresh');
  await user.fails(1, /The server stopped/, 'install', PROBE, '--yes');
  assert.equal(fs.existsSync(MARKER), false);
});

test('a git dependency is refused, even by an npm that has no setting for that', async (t) => {
  const user = newUser(t);
  const registries = await newRegistries(t, user);
  const cwd = path.dirname(user.write('dependency/package.json', '{"version":"1.0.0"}'));
  const shell = (script) => execFileSync('sh', ['-ec', script], { cwd, encoding: 'utf8' }).trim();
  shell('git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a');
  const npm = `#!/bin/sh\nnpm_config_allow_git=all exec '${shell('command -v npm')}' "$@"`;
  fs.chmodSync(user.write('bin/npm', npm), 0o755);
  user.env.PATH = `${user.folder}/bin:${user.env.PATH}`;
  await registries.publish('1.0.0', { dependencies: { dependency: `git+file://${cwd}` } });
  await user.fails(1, /git-dependencies-are-refused/, 'install', PROBE, '--yes');
});

test('a damaged record stops only its own server, and is not quoted', async (t) => {
  const { ok, json, fails, home, registries } = await withProbe(t, '--set=TOKEN=a long secret');
  await ok('call', PROBE, 'write', 'path=note', 'text=kept');
  const file = path.join(home, 'servers/test.example+probe/installed.json');
  const record = JSON.parse(fs.readFileSync(file));
  fs.writeFileSync(file, JSON.stringify({ ...record, settings: { TOKEN: 'a long secret' } }));

  registries.entries.push(probeEntry('1.0.0', { name: 'test.example/twin' }));
  await ok('refresh');
  await ok('install', 'test.example/twin', '--yes');
  assert.equal((await json('search', 'told')).length, 2);
  const { stdout, stderr } = await fails(1, /probe.installed.json is damaged/, 'list', '--json');
  assert.deepEqual(ids(JSON.parse(stdout)), ['test.example/twin']);
  assert.doesNotMatch(stderr, /a long secret/);
  await fails(1, /Repair or delete it/, 'run', PROBE);

  fs.rmSync(file);
  await ok('install', PROBE, '--yes');
  assert.equal(await ok('call', PROBE, 'read', 'path=note'), 'kept');
});

test('bad settings and an old runtime stop an install before any download', async (t) => {
  const { fails, env, write, home, folder } = newUser(t);
  await fails(2, /needs the setting url/, 'install', 'postgresql', '--yes');
  await fails(2, /no setting "folder". It has: folders/, 'install', 'filesystem', '--set=folder=.');
  await fails(2, /one of: read-only, read-write/, 'install', 'git', '--set=access=all');
  await fails(2, /Cannot use nowhere/, 'install', 'git', '--set=repository=nowhere');
  await fails(2, /would expose/, 'install', 'filesystem', '--set=folders=~');
  await fails(2, /not an exact version/, 'install', 'memory', '--version=^1.0.0');
  await fails(2, /not an exact version/, 'install', 'memory', '--version=1');
  await fails(2, /Every server can read \/usr/, '--home=/usr/src/app/mcp', 'install', 'memory');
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
  const [{ data }] = await json('list');
  assert.equal(fs.readFileSync(path.join(data, 'last-started'), 'utf8'), '1.10.0');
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
    { version: '1.2' },
    { version: '1.2.tgz' },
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
  const resaved = `\ufeff${fs.readFileSync(path.join(home, record))}`.replaceAll('\n', '\r\n');
  fs.writeFileSync(path.join(home, record), resaved);
  assert.deepEqual(ids(await json('list')), [PROBE]);
  fs.appendFileSync(path.join(home, 'audit.jsonl'), '{"format":1,"time":"20');
  assert.match((await json('audit', PROBE)).at(-1).detail, /Line 4 of .*audit.jsonl/);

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
