// The manual's examples are whole programs that run to a clean end, and its links lead somewhere.
const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { existsSync, readdirSync, readFileSync } = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { examples, ROOT } = require('./support/manual.js');
const { connect, ERAS, text } = require('./support/native.js');

const PAGES = ['.', 'docs'].flatMap((folder) =>
  readdirSync(path.join(ROOT, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => path.join(folder, name)),
);
/** tests/cluster/ runs its examples. */
const NEEDS_REDIS = 'docs/cluster.md';
const INTERPRETERS = {
  js: [process.execPath, '--input-type=module', '--eval'],
  python: [path.join(ROOT, '.venv', 'bin', 'python'), '-c'],
};

/** The anchors of a page's headings, as GitHub makes them. */
function anchorsOf(file) {
  const headings = readFileSync(file, 'utf8').match(/(?<=^#+ ).*/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
}

for (const page of PAGES) {
  for (const { source, line } of page === NEEDS_REDIS ? [] : examples(page, 'js')) {
    test(`${page}:${line}`, () => {
      const [program, ...args] = INTERPRETERS.js;
      const { status, stdout, stderr } = spawnSync(program, [...args, source], {
        cwd: ROOT,
        env: { ...process.env, MCP_TOKEN: 'a token for the examples' },
        input: '',
        encoding: 'utf8',
        timeout: 60_000,
      });
      assert.equal(status, 0, stderr);
      // A line that ends in `// prints: text` must print that text.
      for (const [, printed] of source.matchAll(/\/\/ prints: (.*)/g)) {
        assert.ok(stdout.split('\n').includes(printed), `${printed} is not in:\n${stdout}`);
      }
    });
  }

  test(`${page} links to files and headings that exist`, () => {
    const own = path.join(ROOT, page);
    const links = readFileSync(own, 'utf8').match(/(?<=\]\()(?!https?:)[^)\s]+(?=\))/g) ?? [];
    const isBroken = (link) => {
      const [target, anchor] = link.split('#');
      const file = target ? path.join(path.dirname(own), target) : own;
      return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
    };
    assert.deepEqual(links.filter(isBroken), []);
  });
}

for (const [language, interpreter] of Object.entries(INTERPRETERS)) {
  test(`a ${language} server answers alike before and after its migration`, async (t) => {
    const servers = examples('docs/migrating.md', language);
    assert.equal(servers.length, 2);
    for (const { source } of servers) {
      for (const era of ERAS) {
        const { client } = await connect(t, era, [...interpreter, source], undefined, {
          cwd: ROOT,
        });
        const result = await client.callTool({ name: 'greet', arguments: { who: 'Ada' } });
        assert.equal(text(result), 'Hello, Ada');
      }
    }
  });
}

test('the README lists every page of the manual', () => {
  const [, table] = readFileSync(path.join(ROOT, 'README.md'), 'utf8').split('## Manual');
  const unlisted = PAGES.filter((page) => page.startsWith('docs') && !table.includes(`(${page})`));
  assert.deepEqual(unlisted, []);
});
