// The npm tarball, installed where the repository cannot help it.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { mkdtempSync, readdirSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { callTool, launch, textOf } = require('./support.js');

const ROOT = path.join(__dirname, '..', '..');

test('the tarball installs alone, with types and a server for both module systems', {
  timeout: 120_000,
}, async (t) => {
  const cwd = mkdtempSync(path.join(tmpdir(), 'mcp-package-'));
  t.after(() => rmSync(cwd, { recursive: true }));
  const run = (program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8' });
  run('npm', 'pack', '--silent', '--ignore-scripts', ROOT);
  const [tarball] = readdirSync(cwd);
  writeFileSync(path.join(cwd, 'package.json'), '{}');
  run('npm', 'install', '--offline', '--no-audit', '--no-fund', `./${tarball}`);
  assert.deepEqual(
    readdirSync(path.join(cwd, 'node_modules')).filter((name) => name[0] !== '.'),
    ['@chainlesschain'],
  );

  const source = `import { createServer } from '@chainlesschain/mcp-sdk';
    createServer({ tools: [{ name: 'hi', handler: ({ who }, ctx) => ctx.method + who }] }).start();`;
  for (const extension of ['cts', 'mts'])
    writeFileSync(path.join(cwd, `server.${extension}`), source);
  const types = ['--typeRoots', path.join(ROOT, 'node_modules', '@types'), '--types', 'node'];
  run(
    path.join(ROOT, 'node_modules', '.bin', 'tsc'),
    '--strict',
    '--module',
    'node16',
    ...types,
    'server.cts',
    'server.mts',
  );

  for (const program of ['server.cjs', 'server.mjs']) {
    const server = launch(t, [program], { cwd });
    server.send(callTool(1, 'hi', { who: '!' }));
    assert.equal(textOf((await server.receive()).result), 'tools/call!');
  }
});
