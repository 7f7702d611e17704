/** The npm packages, installed where neither the repository nor a compiler can help them. */
const assert = require('node:assert/strict');
const { readdirSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const path = require('node:path');
const { after, test } = require('node:test');
const { platformName } = require('../../bindings-node/lib/addon.js');
const { ROOT } = require('../support/manual.js');
const { connectHttp, ERAS, text } = require('../support/native.js');
const { locate, needs } = require('../support/needs.js');
const { packages, Project } = require('./support.js');

const NAME = '@chainlesschain/mcp-sdk';
const project = new Project({ after }).withoutCompilers();
const installed = project.npmInstall('--offline', ...packages('.tgz'));

test('the tarball brings no other package, and has a server and the command', async (t) => {
  assert.deepEqual(
    readdirSync(project.path('node_modules')).filter((name) => name[0] !== '.'),
    ['@chainlesschain', 'zod'],
  );
  await project.assertWorks(t, installed);
});

test('the tarball has the studio', (t) => project.assertStudioOpens(t, installed.command));

test('each entry point has types, and loads, for CommonJS and ESM', async (t) => {
  const entries = Object.keys(require('../../package.json').exports)
    .filter((entry) => !entry.endsWith('.json'))
    .map((entry) => path.posix.join(NAME, entry));
  const source = `${entries.map((entry, at) => `export * as entry${at} from '${entry}';`).join('\n')}
    import { createServer } from '${NAME}';
    import { z } from 'zod';

    const inputSchema = z.object({ a: z.number(), b: z.number() });
    createServer().addTool({ name: 'add', inputSchema, handler: ({ a, b }) => ({ sum: a + b }) }).start();
    // @ts-expect-error: with no types, this would pass.
    createServer().addTool({ name: 'wrong', inputSchema, handler: ({ a }) => a.length });`;
  const files = ['typed.cts', 'typed.mts'].map((name) => project.write(name, source));
  const types = ['--typeRoots', path.join(ROOT, 'node_modules', '@types'), '--types', 'node'];
  const tsc = [process.execPath, path.join(ROOT, 'node_modules/typescript/bin/tsc'), '--strict'];
  project.run(...tsc, '--module', 'node16', ...types, ...files);
  project.run(...tsc, '--module', 'preserve', '--noEmit', ...types, ...files);
  for (const name of ['typed.cjs', 'typed.mjs']) {
    await project.assertAdds(t, [process.execPath, name]);
  }
});

const http = project.write(
  'http.cjs',
  `const server = require('${NAME}').createHttpServer({ port: 0 });
  server.addTool({ name: 'ask', handler: async (_, ctx) => (await ctx.elicit('Well?', { properties: {} })).action });
  server.start().then(() => console.log(server.url));`,
);

async function assertAsks(t, command) {
  for (const era of ERAS) {
    const answer = () => ({ action: 'decline' });
    const { client } = await connectHttp(t, era, command, answer, project.options);
    assert.equal(text(await client.callTool({ name: 'ask' })), 'decline');
  }
}

for (const runtime of ['node22', 'bun']) {
  test(`${runtime} serves stdio and HTTP, and runs the command`, needs(runtime), async (t) => {
    const command = [locate(runtime), installed.command.at(-1)];
    await project.assertWorks(t, { command, server: [locate(runtime), 'server.mjs'] });
    await assertAsks(t, [locate(runtime), http]);
  });
}

test('a worker thread serves HTTP, after another was terminated while it served', async (t) => {
  const main = `import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';

    const first = new Worker('./http.cjs', { stdout: true });
    const [url] = await once(first.stdout, 'data');
    await fetch(String(url).trim() + '/v1/sse');
    await first.terminate();
    new Worker('./http.cjs');`;
  await assertAsks(t, [process.execPath, project.write('workers.mjs', main)]);
});

test('a worker thread serves stdio', async (t) => {
  const main = `const worker = new (require('node:worker_threads').Worker)('./server.mjs');`;
  await project.assertAdds(t, [process.execPath, project.write('worker.cjs', main)]);
});

test('the package for a registry finds its binary in the platform package', async (t) => {
  const split = new Project(t).withoutCompilers();
  await split.assertWorks(t, split.npmInstall('--offline', ...packages('.tgz', 'npm')));

  const platform = `${NAME}-${platformName()}`;
  const manifest = (name) =>
    JSON.parse(readFileSync(split.path('node_modules', name, 'package.json')));
  assert.equal(manifest(NAME).optionalDependencies[platform], manifest(platform).version);

  const assertSays = (advice) =>
    assert.throws(() => split.run(process.execPath, 'server.mjs'), advice);
  writeFileSync(
    split.path('node_modules', platform, manifest(platform).main),
    'for another system',
  );
  assertSays(/cannot load .*\.node: .+built for another system/s);
  rmSync(split.path('node_modules', platform), { recursive: true });
  assertSays(new RegExp(`no native binary for .* ${platform}, .* without --omit=optional`, 's'));
});
