// `pack.js FOLDER` packs what is built in lib/, in two forms:
// - FOLDER/*.tgz holds this machine's binary, and installs from that one file.
// - FOLDER/npm/*.tgz are for a registry: the package with no binary, and this platform's package.
const { execSync } = require('node:child_process');
const fs = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { platformName } = require('../lib/addon.js');
const PLATFORMS = require('./platforms.json');

const root = path.join(__dirname, '..', '..');
const { devDependencies, scripts, ...manifest } = JSON.parse(
  fs.readFileSync(path.join(root, 'package.json'), 'utf8'),
);
const { name, version, license, engines, publishConfig } = manifest;
const binary = `bindings-node/lib/${process.platform}-${process.arch}.node`;
const files = [...manifest.files, 'LICENSE', 'README.md'];

/**
 * @param {string} destination
 * @param {object} fields Its package.json.
 * @param {string[]} included Files and folders, by their paths in the repository.
 * @param {(file: string) => boolean} [filter]
 */
function pack(destination, fields, included, filter) {
  const cwd = fs.mkdtempSync(path.join(tmpdir(), 'mcp-pack-'));
  try {
    for (const file of included) {
      fs.cpSync(path.join(root, file), path.join(cwd, file), { recursive: true, filter });
    }
    fs.writeFileSync(path.join(cwd, 'package.json'), JSON.stringify(fields, null, 2));
    const tarball = execSync('npm pack --loglevel=error', { cwd, encoding: 'utf8' }).trim();
    fs.mkdirSync(destination, { recursive: true });
    fs.copyFileSync(path.join(cwd, tarball), path.join(destination, tarball));
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
}

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('usage: pack.js FOLDER');
pack(folder, manifest, files);

const forRegistry = path.join(folder, 'npm');
const optionalDependencies = Object.fromEntries(
  PLATFORMS.map((platform) => [`${name}-${platform}`, version]),
);
pack(forRegistry, { ...manifest, optionalDependencies }, files, (file) => !file.endsWith('.node'));

const platform = platformName();
const [os, cpu, libc] = platform.split('-');
const own = {
  name: `${name}-${platform}`,
  description: `The native binary of ${name} for ${platform}`,
  main: binary,
  os: [os],
  cpu: [cpu],
  libc: libc && [libc === 'gnu' ? 'glibc' : libc],
};
const ownFiles = [binary, 'bindings-node/lib/NOTICES', 'LICENSE'];
pack(forRegistry, { ...own, version, license, engines, publishConfig }, ownFiles);
