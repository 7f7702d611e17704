/**
 * What some tests need beyond Rust, a C compiler, Node and Python. A test that lacks one of these
 * is skipped and says so. Where `CI` is set, it fails.
 *
 * As a program: `needs.js NAME…` prints the names that are present, and `needs.js` lists the absent.
 */
const { spawnSync } = require('node:child_process');
const { existsSync } = require('node:fs');
const path = require('node:path');

const FOLDERS = process.env.PATH.split(path.delimiter);

const programs = (...names) =>
  names.flatMap((name) => FOLDERS.map((folder) => path.join(folder, name))).filter(existsSync);
const succeeds = (file, ...args) => spawnSync(file, args, { stdio: 'ignore' }).status === 0;

const program = (install, ...names) => ({
  remedy: `install ${install}`,
  find: () => programs(...names)[0],
});
const working = (install, name, ...args) => ({
  remedy: `install ${install}`,
  find: () => programs(name).find((file) => succeeds(file, ...args)),
});

const NEEDS = {
  actionlint: program('actionlint', 'actionlint'),
  // Many containers have the program, and forbid its namespaces.
  bubblewrap: working('bubblewrap', 'bwrap', '--unshare-all', '--ro-bind', '/', '/', 'true'),
  bun: program('Bun', 'bun'),
  'c++': program('g++', 'c++'),
  chromium: {
    remedy: 'install chromium, or name a browser in CHROMIUM',
    find: () => process.env.CHROMIUM ?? programs('chromium', 'google-chrome')[0],
  },
  cmake: program('cmake', 'cmake'),
  jansson: working('libjansson-dev and pkg-config', 'pkg-config', '--exists', 'jansson'),
  libuv: working('libuv1-dev and pkg-config', 'pkg-config', '--exists', 'libuv'),
  linux: {
    remedy: 'run on Linux, for its /proc and its ELF tools',
    find: () => process.platform === 'linux',
  },
  nginx: program('nginx, and have it on the PATH (Debian puts it in /usr/sbin)', 'nginx'),
  node22: working(
    'Node 22 or later, anywhere on the PATH',
    'node',
    '--eval',
    'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)',
  ),
  openssl: program('openssl', 'openssl'),
  'pkg-config': program('pkg-config', 'pkg-config'),
  redis: program('redis-server', 'redis-server', 'valkey-server'),
  valgrind: program('valgrind', 'valgrind'),
};

/** The path of the program, or `undefined`. */
function locate(name) {
  const need = NEEDS[name];
  if (!need) throw new Error(`"${name}" is not one of: ${Object.keys(NEEDS).join(', ')}`);
  if (!('found' in need)) need.found = need.find();
  return need.found;
}

const advice = (name) => `${name} is missing: ${NEEDS[name].remedy}`;

/** Options for `test` or `describe`: `test('…', needs('nginx'), …)`. */
function needs(...names) {
  const skip = names
    .filter((name) => !locate(name))
    .map(advice)
    .join('; ');
  if (skip && process.env.CI) throw new Error(`CI skips no test, and ${skip}`);
  return skip ? { skip } : {};
}

module.exports = { locate, needs };

if (require.main === module) {
  const names = process.argv.slice(2);
  if (names.length > 0) {
    console.log(names.filter(locate).join(' '));
  } else {
    for (const name of Object.keys(NEEDS)) {
      const { skip } = needs(name);
      if (skip) console.log(`Some tests were skipped, because ${skip}`);
    }
  }
}
