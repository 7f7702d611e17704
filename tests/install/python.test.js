/** The wheel, installed where neither the repository nor a compiler can help it. */
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { packages, Project } = require('./support.js');

test('the wheel needs no other package, and has a server and the command', async (t) => {
  const project = new Project(t).withoutCompilers();
  const installed = project.pipInstall('--no-index', ...packages('.whl'));
  await project.assertWorks(t, installed);
  assert.throws(() => project.run(...installed.command, 'studio'), /is in the npm package/);
});
