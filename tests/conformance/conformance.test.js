/** Runs the official conformance suite against each language's fixture server, and our client. */
const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { mkdtempSync, readdirSync, readFileSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { dirname, join } = require('node:path');
const { test } = require('node:test');
const { pathToFileURL } = require('node:url');
const { Fixture } = require('./fixture.js');
const languages = require('./languages.js');

const SUITE = dirname(require.resolve('@modelcontextprotocol/conformance/package.json'));
const REVISIONS = {
  '2025-11-25': { required: 30, unscored: 3, client: 5 },
  '2026-07-28': { required: 37, unscored: 12, client: 8 },
};
/** The suite skips this itself, whatever the server does. */
const UNFINISHED = 'tasks-status-notifications';

/** The scenarios that the suite lists for a revision and a side. Our client has no OAuth login. */
function scenariosOf(revision, leg) {
  const yaml = readFileSync(join(SUITE, 'requirements', `${revision}.yaml`), 'utf8');
  const names = (text, pattern) =>
    Array.from(text.matchAll(pattern), ([, name]) => name).filter(
      (name) => name !== UNFINISHED && !name.startsWith('auth/'),
    );
  return {
    required: names(yaml.match(new RegExp(`^${leg}:\n((?: {2}- .*\n)+)`, 'm'))[1], /- (.*)/g),
    unscored: names(yaml, new RegExp(`scenario: (.*)\n +leg: ${leg}`, 'g')),
  };
}

/** Resolves to the error, if the suite fails. */
function suite(...args) {
  const hook = pathToFileURL(join(__dirname, 'node20.mjs')).href;
  const words = ['--import', hook, join(SUITE, 'dist/index.js'), ...args];
  return new Promise((resolve) => execFile(process.execPath, words, { cwd: __dirname }, resolve));
}

/** Gives how the suite exited, and the checks of each scenario that it ran. */
async function runSuite(url, revision, folder) {
  const args = ['--url', url.href, '--requirements', revision, '--output-dir', folder];
  const failure = await suite('server', ...args);
  const results = readdirSync(folder).map((name) => [
    name.match(/^server-(.*)-\d{4}-\d\d-\d\dT/)[1],
    JSON.parse(readFileSync(join(folder, name, 'checks.json'), 'utf8')),
  ]);
  return { failure, checksOf: new Map(results) };
}

function assertPassed(checks) {
  assert.ok(checks, 'it did not run');
  const problems = checks
    .filter(({ status }) => status !== 'SUCCESS' && status !== 'INFO')
    .map(({ status, id, errorMessage }) => `${status} ${id}: ${errorMessage}`);
  assert.deepEqual(problems, []);
  assert.ok(
    checks.some(({ status }) => status === 'SUCCESS'),
    'it checked nothing',
  );
}

for (const language of languages) {
  for (const [revision, counts] of Object.entries(REVISIONS)) {
    test(`${language} conforms to ${revision}`, { timeout: 180_000 }, async (t) => {
      const { required, unscored } = scenariosOf(revision, 'server');
      assert.deepEqual([required.length, unscored.length], [counts.required, counts.unscored]);

      const folder = mkdtempSync(join(tmpdir(), 'conformance-'));
      t.after(() => rmSync(folder, { recursive: true }));
      const fixture = new Fixture(language, 0);
      t.after(() => fixture.stop());
      const { failure, checksOf } = await runSuite(await fixture.listening(), revision, folder);

      for (const scenario of [...required, ...unscored]) {
        await t.test(scenario, () => assertPassed(checksOf.get(scenario)));
      }
      assert.ifError(failure);
    });
  }
}

for (const [revision, counts] of Object.entries(REVISIONS)) {
  test(`the client conforms to ${revision}`, { timeout: 180_000 }, async (t) => {
    const scenarios = Object.values(scenariosOf(revision, 'client')).flat();
    assert.equal(scenarios.length, counts.client);
    const args = ['--command', 'node client.js', '--spec-version', revision];
    for (const scenario of scenarios) {
      await t.test(scenario, async () =>
        assert.ifError(await suite('client', ...args, '--scenario', scenario)),
      );
    }
  });
}
