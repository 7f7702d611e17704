// Every JavaScript example in the manual is a whole program, and it runs to a clean end.
const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { existsSync, readdirSync, readFileSync } = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');

const ROOT = path.join(__dirname, '..');
const MANUAL = readdirSync(path.join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
const PAGES = ['README.md', ...MANUAL.map((name) => `docs/${name}`)];

for (const page of PAGES) {
  const text = readFileSync(path.join(ROOT, page), 'utf8');

  for (const { 1: source, index } of text.matchAll(/^```js\n(.*?)^```/gms)) {
    test(`${page}:${text.slice(0, index).split('\n').length}`, () => {
      const { status, stdout, stderr } = spawnSync(
        process.execPath,
        ['--input-type=module', '--eval', source],
        {
          cwd: ROOT,
          env: { ...process.env, MCP_TOKEN: 'a token for the examples' },
          input: '',
          encoding: 'utf8',
          timeout: 60_000,
        },
      );
      assert.equal(status, 0, stderr);
      // A line that ends in `// prints: text` must print that text.
      for (const [, printed] of source.matchAll(/\/\/ prints: (.*)/g)) {
        assert.ok(stdout.split('\n').includes(printed), `${printed} is not in:\n${stdout}`);
      }
    });
  }

  test(`${page} links to files that exist`, () => {
    const targets = Array.from(text.matchAll(/\]\((?!https?:|#)([^)#]+)/g), ([, target]) => target);
    assert.deepEqual(
      targets.filter((target) => !existsSync(path.join(ROOT, path.dirname(page), target))),
      [],
    );
  });
}
