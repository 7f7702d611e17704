// The programs of the server guide, compiled under its tsconfig in a project of their own.
const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { createServer } = require('node:net');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { after, before, test } = require('node:test');
const { connect } = require('./fixtures/client/support.js');
const { callTool, launch, textOf } = require('./support.js');

const ROOT = path.join(__dirname, '..', '..');
const cwd = fs.mkdtempSync(path.join(tmpdir(), 'mcp-guide-'));
const timeout = 60_000;

before(() => {
  fs.cpSync(path.join(__dirname, 'fixtures', 'guide'), cwd, { recursive: true });
  // The programs await at their top level.
  fs.writeFileSync(path.join(cwd, 'package.json'), '{ "type": "module" }');
  const modules = path.join(cwd, 'node_modules');
  fs.mkdirSync(path.join(modules, '@chainlesschain'), { recursive: true });
  fs.symlinkSync(ROOT, path.join(modules, '@chainlesschain', 'mcp-sdk'));
  for (const name of ['@types', 'express', 'zod']) {
    fs.symlinkSync(path.join(ROOT, 'node_modules', name), path.join(modules, name));
  }
  // Since version 6, TypeScript does not infer rootDir.
  const compiler = path.join(ROOT, 'node_modules', '.bin', 'tsc');
  const tsc = spawnSync(compiler, ['--rootDir', 'src'], { cwd, encoding: 'utf8' });
  assert.deepEqual([tsc.stdout, tsc.status], ['', 0]);
});
after(() => fs.rmSync(cwd, { recursive: true }));

/** A client program never closes, so its proof is that its last line is reached. */
async function runClient(t, name) {
  const script = `await import('./build/${name}.js'); console.log('connected'); process.exit()`;
  assert.equal(await launch(t, ['--input-type=module', '-e', script], { cwd }).line(), 'connected');
}

test('the echo server answers a bare tools/call, and a client', { timeout }, async (t) => {
  const server = launch(t, ['build/index.js'], { cwd });
  server.send(callTool(1, 'echo', { message: 'Hello, world!' }));
  server.child.stdin.end();
  assert.equal(textOf((await server.receive()).result), 'Echo: Hello, world!');
  assert.equal(await server.exited, 0);

  const client = await connect(t, { command: process.execPath, args: ['build/index.js'], cwd });
  assert.equal(textOf(await client.callTool('echo', { message: 'Hi' })), 'Echo: Hi');
});

test('the stdio client connects to the stdio server', { timeout }, async (t) => {
  const launcher = `#!/bin/sh\nexec "${process.execPath}" build/stdio-server.js "$@"\n`;
  fs.writeFileSync(path.join(cwd, 'server'), launcher, { mode: 0o755 });
  await runClient(t, 'stdio-client');
});

test('the SSE client connects to the SSE server', { timeout }, async (t) => {
  const probe = createServer().listen(0);
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  for (const name of ['sse-server', 'sse-client']) {
    const file = path.join(cwd, 'build', `${name}.js`);
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replaceAll('3000', port));
  }
  assert.match(await launch(t, ['build/sse-server.js'], { cwd }).line(), /listening/);

  // The program keeps only its latest transport, and yet an earlier client is still served.
  const earlier = await connect(t, `http://localhost:${port}/sse`);
  await runClient(t, 'sse-client');
  assert.deepEqual(await earlier.ping(), {});
  await earlier.close();
});

test('the example transport serves a call', { timeout }, async (t) => {
  const script = `
    import { McpServer } from '@chainlesschain/mcp-sdk/server/mcp.js';
    import { ExampleTransport } from './build/transport.js';
    const server = new McpServer({ name: 'custom', version: '1' });
    server.tool('hi', () => 'Hello');
    const transport = new ExampleTransport();
    transport.send = async (message) => console.log(JSON.stringify(message));
    await server.connect(transport);
    transport.onmessage(${JSON.stringify(callTool(1, 'hi'))});`;
  const program = launch(t, ['--input-type=module', '-e', script], { cwd });
  assert.equal(textOf((await program.receive()).result), 'Hello');
});
