/** The C package as a user gets it: its header, its libraries and the page that documents them. */
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { after, test } = require('node:test');
const { built, connect, ERAS, text, VALGRIND } = require('./support/native.js');

const STRICT = ['-Wall', '-Wextra', '-Werror', '-pedantic'];

// A copy, to show that the package can be moved.
const folder = mkdtempSync(join(tmpdir(), 'ccmcp-'));
const prefix = join(folder, 'package');
cpSync(built('c/chainlesschain-mcp'), prefix, { recursive: true });
after(() => rmSync(folder, { recursive: true }));

const env = { ...process.env, PKG_CONFIG_PATH: join(prefix, 'lib/pkgconfig') };
const run = (program, ...args) => execFileSync(program, args, { cwd: folder, env }).toString();
const flags = (name) => run('pkg-config', '--cflags', '--libs', name).trim().split(' ');

const page = readFileSync(join(__dirname, '../docs/c.md'), 'utf8');
const blocks = (language) =>
  Array.from(page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms')), (it) => it[1]);
const [greeter, asker, ...untested] = blocks('c');
writeFileSync(join(folder, 'main.c'), greeter);
writeFileSync(join(folder, 'main.cpp'), greeter);
writeFileSync(join(folder, 'asker.c'), asker);

async function greeting(t, program, era = ERAS[0]) {
  const answer = () => ({ action: 'accept', content: { name: 'Ada' } });
  const { client } = await connect(t, era, [join(folder, program)], answer);
  return text(await client.callTool({ name: 'greet' }));
}

test('the API behaves, and is clean under valgrind', () => {
  assert.equal(run(...VALGRIND, built('c/api-test')), 'passed\n');
});

test('both libraries export what the header declares, and nothing else', () => {
  const header = readFileSync(join(prefix, 'include/chainlesschain_mcp.h'), 'utf8');
  const declared = header.match(/(?<=^(?!typedef)\w.*)\bccmcp_\w+(?=\()/gm).sort();
  const exported = (scope, file) =>
    run('nm', scope, '--defined-only', join(prefix, 'lib', file))
      .match(/(?<=^[0-9a-f]+ \w ).*/gm)
      .sort();
  assert.deepEqual(exported('--dynamic', 'libchainlesschain_mcp.so'), declared);
  assert.deepEqual(exported('--extern-only', 'libchainlesschain_mcp.a'), declared);
});

test('C++17 links the shared library through pkg-config', async (t) => {
  const link = [...flags('chainlesschain-mcp'), `-Wl,-rpath,${prefix}/lib`];
  run('c++', '-std=c++17', ...STRICT, 'main.cpp', '-o', 'cpp', ...link);
  assert.match(run('readelf', '--dynamic', 'cpp'), /NEEDED.*\[libchainlesschain_mcp\.so\]/);
  assert.equal(await greeting(t, 'cpp'), 'Hello');
});

test('C99 links the static library through pkg-config, and asks the user', async (t) => {
  assert.deepEqual(untested, []);
  run('cc', '-std=c99', ...STRICT, 'asker.c', '-o', 'asker', ...flags('chainlesschain-mcp-static'));
  for (const era of ERAS) assert.equal(await greeting(t, 'asker', era), 'Ada');
});

test('CMake finds both libraries', async (t) => {
  const shared = `add_executable(shared main.c)
    target_link_libraries(shared chainlesschain-mcp::shared)`;
  writeFileSync(join(folder, 'CMakeLists.txt'), blocks('cmake')[0] + shared);
  run('cmake', '-B', 'build', `-DCMAKE_PREFIX_PATH=${prefix}`);
  run('cmake', '--build', 'build');
  assert.equal(await greeting(t, 'build/greeter'), 'Hello');
  assert.equal(await greeting(t, 'build/shared'), 'Hello');
});
