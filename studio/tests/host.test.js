// The local server's guards, the Electron entry point and `mcp-sdk serve`, with no browser.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import http from 'node:http';
import { createRequire } from 'node:module';
import net from 'node:net';
import path from 'node:path';
import { json, text } from 'node:stream/consumers';
import { test } from 'node:test';
import vm from 'node:vm';
import { BIN, newUser, officialClient, ROOT, startServing, startStudio } from './support.js';

const require = createRequire(path.join(ROOT, 'package.json'));
const { Client } = require('@chainlesschain/mcp-sdk');
const { registerStudio, STUDIO_PAGE, STUDIO_PRELOAD } = require('@chainlesschain/mcp-sdk/electron');

const manual = readFileSync(path.join(ROOT, 'docs/studio.md'), 'utf8');
const [, EXAMPLE] = /^```json\n(.*?)^```/ms.exec(manual);
const HANDLERS = 'console.log(1); exports.add = ({ a, b }) => console.log(2) ?? { sum: a + b };';

test('a command needs the token, and the studio’s own host and origin', async (t) => {
  const url = new URL((await startStudio(t, newUser(t))).url);
  const authorization = `Bearer ${url.hash.replace('#token=', '')}`;
  async function status(headers, { body = '{"command":"installed"}', ...options } = {}) {
    const request = http.request(url.origin, {
      method: 'POST',
      path: '/api',
      headers,
      agent: false,
      ...options,
    });
    const [response] = await once(request.end(body), 'response');
    return response.resume().statusCode;
  }
  assert.equal(await status({ authorization, origin: url.origin }), 200);
  assert.equal(await status({}), 401);
  assert.equal(await status({ authorization: authorization.slice(0, -1) }), 401);
  for (const origin of ['https://other.example', 'http://127.0.0.1:1', 'null']) {
    assert.equal(await status({ authorization, origin }), 403);
  }
  assert.equal(await status({ authorization, host: `other.example:${url.port}` }), 403);
  assert.equal(await status({ authorization }, { body: '{' }), 400);
  assert.equal(await status({ authorization }, { body: 'null' }), 200);
  assert.equal(await status({ authorization }, { body: ' '.repeat(10 << 20) }), 413);
  assert.equal(await status({}, { method: 'GET', path: '/', body: '' }), 200);
  assert.equal(await status({}, { method: 'GET', path: '/../host.js', body: '' }), 404);
});

/** Joins the real preload script to the main process's handler, as Electron would. */
function fakeElectron(t, { home }) {
  const handlers = new Map();
  const ipcMain = {
    handle: handlers.set.bind(handlers),
    removeHandler: handlers.delete.bind(handlers),
  };
  const options = { node: process.execPath, home, isTrusted: ({ sender }) => sender === 'studio' };
  t.after(registerStudio(ipcMain, options).close);
  return (command, params, sender = 'studio') => {
    const window = {};
    const electron = {
      contextBridge: { exposeInMainWorld: (name, api) => Object.assign(window, { [name]: api }) },
      ipcRenderer: { invoke: (channel, request) => handlers.get(channel)({ sender }, request) },
    };
    vm.runInNewContext(readFileSync(STUDIO_PRELOAD, 'utf8'), { require: () => electron });
    return window.mcpStudio.send({ command, params });
  };
}

test('an Electron host offers the same commands, to the window that it trusts', async (t) => {
  const send = fakeElectron(t, newUser(t));
  assert.ok(existsSync(STUDIO_PAGE));
  assert.equal((await send('search', { query: 'memory' })).result[0].id, 'memory');
  assert.equal((await send('search', { query: '' }, 'other')).error.kind, 'refused');
  assert.match((await send('constructor')).error.message, /no command/);
  assert.throws(() => registerStudio({}, { node: process.execPath }), /isTrusted/);

  const tools = [{ name: 'hi', handler: { template: 'Hi' } }];
  for (const type of ['bearer', 'api-key']) {
    const auth = { type, secretEnv: 'SECRET' };
    const text = JSON.stringify({ format: 1, name: 'a', transport: { type: 'http' }, auth, tools });
    const { result: id } = await send('test', { text });
    assert.equal(
      (await send('callTool', { id, name: 'hi', args: {} })).result.content[0].text,
      'Hi',
    );
  }
  for (const type of ['stdio', 'http']) {
    tools[0].handler = { module: 'absent.js', export: 'hi' };
    const text = JSON.stringify({ format: 1, name: 'a', transport: { type }, tools });
    assert.match((await send('test', { text })).error.message, /absent\.js: no such file/);
  }
});

test('a stored draft is read, and one from a later release is left alone', async (t) => {
  const user = newUser(t);
  const send = fakeElectron(t, user);
  const stored = readFileSync(new URL('stored-draft.json', import.meta.url), 'utf8');
  user.write('registry/studio-draft.json', stored);
  const { result: draft } = await send('loadDraft');
  assert.equal(draft.items[0].name, 'greet');
  const file = user.write('registry/studio-draft.json', '{"format":2}');
  assert.match((await send('saveDraft', { draft })).error.message, /has format 2/);
  assert.equal(readFileSync(file, 'utf8'), '{"format":2}');
});

test('the manual’s config is served, with its secret from the environment', async (t) => {
  const user = newUser(t);
  const file = user.write('a folder/server.json', EXAMPLE.replace('3000', '0'));
  user.write('a folder/handlers.js', HANDLERS);
  await user.fails(2, /Set the environment variable NOTES_TOKEN/, 'serve', file);
  user.env.NOTES_TOKEN = 'a token for the test';
  const { url } = await startServing(t, user, ['serve', file], 'stderr');
  await assert.rejects(Client.connect(url), /Unauthorized/);
  const client = await Client.connect(url, {
    headers: { Authorization: `Bearer ${user.env.NOTES_TOKEN}` },
  });
  assert.deepEqual((await client.callTool('add', { a: 1, b: 2 })).structuredContent, { sum: 3 });
  assert.equal((await client.readResource('notes://7')).contents[0].text, 'Note 7');
  await client.close();
});

test('on stdio, a file with a byte order mark works, and a module may print', async (t) => {
  const user = newUser(t);
  user.write('handlers.js', HANDLERS);
  const config = JSON.stringify(
    { ...JSON.parse(EXAMPLE), transport: undefined, auth: undefined },
    null,
    2,
  );
  const file = user.write('server.json', `\ufeff${config.replaceAll('\n', '\r\n')}`);
  const client = await officialClient(t, process.execPath, [BIN, 'serve', file]);
  assert.deepEqual(
    (await client.callTool({ name: 'add', arguments: { a: 1, b: 2 } })).structuredContent,
    { sum: 3 },
  );
  const child = user.start(['serve', file]);
  const params = { name: 'add', arguments: { a: 1, b: 2 } };
  child.stdin.end(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`);
  const [answer, printed] = await Promise.all([json(child.stdout), text(child.stderr)]);
  assert.deepEqual([answer.id, printed], [1, '1\n2\n']);
});

test('a bad config gets a message that names the cause', async (t) => {
  const user = newUser(t);
  user.write('handlers.js', HANDLERS);
  const config = (members) => JSON.stringify({ format: 1, name: 'a', ...members });
  const tool = (handler) => config({ tools: [{ name: 'a', handler }] });
  for (const [content, message] of [
    ['{ "format": 1,', /not JSON/],
    [Buffer.from(`\ufeff${config()}`, 'utf16le'), /utf-8/i],
    ['{ "mcpServers": {} }', /"format" must be the number 1/],
    [config({ format: 2 }), /has format 2.*Update mcp-sdk/],
    [config({ tols: [] }), /tols/],
    [config({ auth: { type: 'bearer', secretEnv: 'A' } }), /needs the http transport/],
    [tool({ module: 'handlers.js' }), /export/],
    [tool({ module: 'handlers.js', export: 'subtract' }), /no function named "subtract"/],
  ]) {
    await user.fails(2, message, 'serve', user.write('server.json', content));
  }
});

async function listen(t) {
  const server = net.createServer().listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  return { server, port: server.address().port };
}

test('an absent file is bad input, and a port in use is a failure', async (t) => {
  const user = newUser(t);
  await user.fails(2, /absent\.json/, 'serve', 'absent.json');
  const { port } = await listen(t);
  const config = JSON.stringify({ format: 1, name: 'a', transport: { type: 'http', port } });
  await user.fails(1, /Cannot serve/, 'serve', user.write('server.json', config));
});

test('the Node starter finds a CommonJS export that Node cannot see by name', async (t) => {
  const user = newUser(t);
  user.write('handlers.cjs', 'module.exports = { first: () => "1", second: () => "2" };');
  const tools = [{ name: 'a', handler: { module: 'handlers.cjs', export: 'second' } }];
  const text = JSON.stringify({ format: 1, name: 'a', tools });
  const { result } = await fakeElectron(t, user)('starter', { text, language: 'node' });
  mkdirSync(path.join(user.folder, 'node_modules/@chainlesschain'), { recursive: true });
  symlinkSync(ROOT, path.join(user.folder, 'node_modules/@chainlesschain/mcp-sdk'));
  const client = await officialClient(t, process.execPath, [user.write('server.mjs', result)]);
  assert.equal((await client.callTool({ name: 'a' })).content[0].text, '2');
});

test('a server under test over HTTP ends with a killed studio', { timeout: 60_000 }, async (t) => {
  const user = newUser(t);
  user.env.TMPDIR = user.folder;
  // The server holds this connection for as long as it lives.
  const { server, port } = await listen(t);
  const connected = once(server, 'connection');
  user.write(
    'hold.cjs',
    `require('net').connect(${port}, '127.0.0.1').on('close', process.exit); exports.a = () => 1;`,
  );
  const studio = await startStudio(t, user);
  const { origin, hash } = new URL(studio.url);
  const tools = [{ name: 'a', handler: { module: 'hold.cjs', export: 'a' } }];
  const text = JSON.stringify({ format: 1, name: 'a', transport: { type: 'http' }, tools });
  const response = await fetch(`${origin}/api`, {
    method: 'POST',
    headers: { authorization: `Bearer ${hash.replace('#token=', '')}` },
    body: JSON.stringify({ command: 'test', params: { text } }),
  });
  assert.deepEqual(await response.json(), { result: ':trial' });
  const [socket] = await connected;
  t.after(() => socket.destroy());
  await Promise.all([once(socket.resume(), 'close'), studio.stop('SIGKILL')]);
});
