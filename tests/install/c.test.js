/** The C archive, unpacked outside the checkout, with the programs of the page that documents it. */
const assert = require('node:assert/strict');
const { copyFileSync, readFileSync } = require('node:fs');
const path = require('node:path');
const { after, test } = require('node:test');
const { examples } = require('../support/manual.js');
const { connect, ERAS, text } = require('../support/native.js');
const { needs } = require('../support/needs.js');
const { IS_WINDOWS, packages, Project } = require('./support.js');

const STRICT = ['-Wall', '-Wextra', '-Werror', '-pedantic'];

const project = new Project({ after });
const run = project.run.bind(project);
// GNU tar would take a drive letter for a host.
copyFileSync(packages('.tar.gz')[0], project.path('archive.tar.gz'));
run('tar', '-xzf', 'archive.tar.gz');
const prefix = project.path('chainlesschain-mcp');
project.env.PKG_CONFIG_PATH = path.join(prefix, 'lib', 'pkgconfig');
if (IS_WINDOWS) project.env.PATH = `${path.join(prefix, 'lib')};${process.env.PATH}`;

const flags = (name) => run('pkg-config', '--cflags', '--libs', name).trim().split(' ');

const [greeter, asker, ...others] = examples('docs/c.md', 'c').map(({ source }) => source);
project.write('main.c', greeter);
project.write('main.cpp', greeter);
project.write('asker.c', asker);

async function greeting(t, program, era = ERAS[0]) {
  const answer = () => ({ action: 'accept', content: { name: 'Ada' } });
  const { client } = await connect(t, era, [project.path(program)], answer, project.options);
  return text(await client.callTool({ name: 'greet' }));
}

test('both libraries export what the header declares, and nothing else', needs('linux'), () => {
  const header = readFileSync(path.join(prefix, 'include/chainlesschain_mcp.h'), 'utf8');
  const declared = header.match(/(?<=^(?!typedef)\w.*)\bccmcp_\w+(?=\()/gm).sort();
  const exported = (scope, file) =>
    run('nm', scope, '--defined-only', path.join(prefix, 'lib', file))
      .match(/(?<=^[0-9a-f]+ \w ).*/gm)
      .sort();
  assert.deepEqual(exported('--dynamic', 'libchainlesschain_mcp.so'), declared);
  assert.deepEqual(exported('--extern-only', 'libchainlesschain_mcp.a'), declared);
});

test(
  'C++17 links the shared library through pkg-config',
  needs('linux', 'c++', 'pkg-config'),
  async (t) => {
    const link = [...flags('chainlesschain-mcp'), `-Wl,-rpath,${prefix}/lib`];
    run('c++', '-std=c++17', ...STRICT, 'main.cpp', '-o', 'cpp', ...link);
    assert.match(run('readelf', '--dynamic', 'cpp'), /NEEDED.*\[libchainlesschain_mcp\.so\]/);
    assert.equal(await greeting(t, 'cpp'), 'Hello');
  },
);

test(
  'C99 links the static library through pkg-config, and asks the user',
  needs('linux', 'pkg-config'),
  async (t) => {
    assert.deepEqual(others, []);
    run(
      'cc',
      '-std=c99',
      ...STRICT,
      'asker.c',
      '-o',
      'asker',
      ...flags('chainlesschain-mcp-static'),
    );
    for (const era of ERAS) assert.equal(await greeting(t, 'asker', era), 'Ada');
  },
);

test('CMake finds both libraries', needs('cmake'), async (t) => {
  const shared = `add_executable(shared main.c)
    target_link_libraries(shared chainlesschain-mcp::shared)`;
  project.write('CMakeLists.txt', examples('docs/c.md', 'cmake')[0].source + shared);
  // Every generator then puts the programs in one place.
  const output = [
    '-DCMAKE_BUILD_TYPE=Release',
    `-DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE=${project.path('out')}`,
  ];
  run('cmake', '-B', 'build', `-DCMAKE_PREFIX_PATH=${prefix}`, ...output);
  run('cmake', '--build', 'build', '--config', 'Release');
  assert.equal(await greeting(t, 'out/greeter'), 'Hello');
  assert.equal(await greeting(t, 'out/shared'), 'Hello');
});
