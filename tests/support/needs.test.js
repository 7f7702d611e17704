const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { test } = require('node:test');

/** Runs a test that needs nginx and would fail, with nothing on the PATH. */
function runWithoutNginx(env) {
  const source = `require('node:test')('proxy', require('./needs.js').needs('nginx'), () => { throw 1 })`;
  const options = { cwd: __dirname, env: { PATH: __dirname, ...env }, encoding: 'utf8' };
  return spawnSync(process.execPath, ['--eval', source], options);
}

test('a test that lacks a program is skipped, and says what to install', () => {
  const { status, stdout } = runWithoutNginx();
  assert.match(stdout, /proxy.*nginx is missing: install nginx/);
  assert.equal(status, 0);
});

test('in CI it fails', () => {
  const { status, stderr } = runWithoutNginx({ CI: 'true' });
  assert.match(stderr, /CI skips no test, and nginx is missing/);
  assert.equal(status, 1);
});
