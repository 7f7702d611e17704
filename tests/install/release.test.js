/** What can be checked of the release workflow without running it. */
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { readFileSync } = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { ROOT } = require('../support/manual.js');
const { locate, needs } = require('../support/needs.js');

const WORKFLOW = '.github/workflows/release.yml';
const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');

test('actionlint accepts it', needs('actionlint'), () => {
  assert.equal(execFileSync(locate('actionlint'), [WORKFLOW], { cwd: ROOT, encoding: 'utf8' }), '');
});

test('it builds each platform package that the npm package asks for', () => {
  const built = read(WORKFLOW).match(/(?<=\{ platform: )[\w-]+/g);
  assert.deepEqual(built.sort(), require('../../bindings-node/scripts/platforms.json'));
});

test('the crates and the wheel have the version of the npm package', () => {
  assert.equal(
    read('Cargo.toml').match(/^version = "(.*)"/m)[1],
    require('../../package.json').version,
  );
});
