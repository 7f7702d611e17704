// Every built-in server, installed and used through `mcp-sdk run`. See `make check-catalog`.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { listen, newUser } = require('./support.js');

const IS_ROOT = process.getuid() === 0;
const output = (program, args, options) =>
  execFileSync(program, args, { encoding: 'utf8', ...options }).trim();

async function install(user, id, ...settings) {
  const installed = await user.json('install', id, '-y', ...settings.map((it) => `--set=${it}`));
  assert.deepEqual(installed.findings, []);
  assert.notDeepEqual(installed.tools, []);
  for (const pin of [[], ['--protocol-version=2024-11-05']]) {
    const { tools } = await user.json('inspect', id, ...pin);
    assert.deepEqual(tools.map(({ name }) => name).sort(), installed.tools);
  }
  return (...words) => user.ok('call', id, ...words);
}

function servePage(t) {
  const page = '<html><title>Loopback</title><body><p>A page of our own.</p></body></html>';
  return listen(t, (_, response) => response.setHeader('content-type', 'text/html').end(page));
}

async function checkDatabase(user, id, setting) {
  const call = await install(user, id, setting);
  assert.match(await call('execute_sql', 'sql=select name from people'), /Ada/);
  const insert = ['execute_sql', "sql=insert into people values ('Grace')"];
  await user.fails(1, /read.?only/i, 'call', id, ...insert);
  await install(user, id, 'access=read-write');
  await call(...insert);
  assert.match(await call('execute_sql', 'sql=select name from people'), /Grace/);
}

const PEOPLE = "create table people (name text); insert into people values ('Ada')";

test('filesystem', async (t) => {
  const user = newUser(t);
  const file = user.write('notes/a.txt', 'A note');
  const call = await install(user, 'filesystem', 'folders=~/notes');
  assert.equal(await call('read_text_file', `path=${file}`), 'A note');
});

test('memory', async (t) => {
  const call = await install(newUser(t), 'memory');
  await call('create_entities', 'entities=[{"name":"Ada","entityType":"x","observations":[]}]');
  assert.match(await call('read_graph'), /Ada/);
});

test('git', async (t) => {
  const user = newUser(t);
  const cwd = path.dirname(user.write('repository/new.txt', ''));
  output('git', ['init', '--quiet'], { cwd });
  const call = await install(user, 'git', `repository=${cwd}`);
  assert.match(await call('git_status', `repo_path=${cwd}`), /new\.txt/);
});

test('fetch', async (t) => {
  const call = await install(newUser(t), 'fetch', 'allow-private-ips=true');
  assert.match(await call('fetch', `url=${(await servePage(t)).url}`), /A page of our own/);
});

test('brave-search', (t) => install(newUser(t), 'brave-search', 'BRAVE_API_KEY=not-a-real-key'));

test('sqlite', async (t) => {
  const user = newUser(t);
  const file = user.write('database/people.db', '');
  const database = new (require('node:sqlite').DatabaseSync)(file);
  database.exec(PEOPLE);
  database.close();
  const call = await install(user, 'sqlite');
  assert.match(await call('execute_sql', 'sql=select 6 * 7'), /42/);
  await checkDatabase(user, 'sqlite', `database=${file}`);

  const logged = new (require('node:sqlite').DatabaseSync)(file);
  logged.exec('pragma journal_mode = wal');
  logged.close();
  const execute = ['call', 'sqlite', 'execute_sql'];
  await install(user, 'sqlite', 'access=read-only');
  await user.fails(1, /unable to open/, ...execute, 'sql=select name from people');
  await user.ok('install', 'sqlite', '--yes', `--allow-write=${path.dirname(file)}`);
  assert.match(await call('execute_sql', 'sql=select name from people'), /Ada/);
  await user.fails(1, /read.?only/i, ...execute, 'sql=delete from people');
});

test('postgresql', async (t) => {
  const cwd = fs.mkdtempSync(path.join(tmpdir(), 'mcp-postgres-'));
  const bin = output('pg_config', ['--bindir']);
  // The server refuses to run as root.
  const owner = IS_ROOT ? { uid: 65534, gid: 65534 } : {};
  if (IS_ROOT) fs.chownSync(cwd, owner.uid, owner.gid);
  const run = (program, ...args) => output(path.join(bin, program), args, { cwd, ...owner });
  const { port, close } = await listen(t, () => {});
  close();
  run('initdb', '--no-sync', '--auth=trust', '--username=ada', 'data');
  run('pg_ctl', 'start', '-D', 'data', '-l', 'log', '-o', `-h 127.0.0.1 -p ${port} -k ${cwd}`);
  t.after(() => {
    run('pg_ctl', 'stop', '-D', 'data', '-m', 'immediate');
    fs.rmSync(cwd, { recursive: true });
  });
  const url = `postgres://ada:a-password@127.0.0.1:${port}/postgres`;
  run('psql', url, '-c', PEOPLE);
  await checkDatabase(newUser(t), 'postgresql', `url=${url}`);
});

test('puppeteer', async (t) => {
  const flags = [
    '--disable-component-update',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ...(IS_ROOT ? ['--no-sandbox'] : []),
  ];
  const call = await install(newUser(t), 'puppeteer', ...flags.map((flag) => `flags=${flag}`));
  assert.match(await call('new_page', `url=${(await servePage(t)).url}`), /Loopback/);
});
