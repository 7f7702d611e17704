// Prints the licences of the crates that this platform's binaries link. Most ask to be passed on.
const { execFileSync } = require('node:child_process');
const { readdirSync, readFileSync } = require('node:fs');
const path = require('node:path');

/** @typedef {{ name: string, version: string, license: string, source: string | null, manifest_path: string }} Crate */

/** @param {string} words */
const cargo = (words) =>
  execFileSync('cargo', [...words.split(' '), '--locked'], {
    encoding: 'utf8',
    maxBuffer: 1 << 26,
  });

const shipped = ['node', 'python', 'ffi'].map((name) => `--package chainlesschain-mcp-${name}`);
const tree = cargo(`tree --edges normal,no-proc-macro --prefix none ${shipped.join(' ')}`);
const linked = new Set(tree.match(/^\S+ v\S+/gm));

/** @type {{ packages: Crate[] }} */
const { packages } = JSON.parse(cargo('metadata --format-version 1'));
/** @type {Map<string, string[]>} Each text, and the crates that it is for. */
const texts = new Map();
for (const { name, version, license, source, manifest_path: manifest } of packages) {
  if (!source || !linked.has(`${name} v${version}`)) continue;
  const folder = path.dirname(manifest);
  // Those in subfolders are for vendored code, such as mimalloc's.
  const own = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile() && /^(licen[cs]e|copying|notice)/i.test(file.name))
    .map((file) => readFileSync(path.join(file.parentPath, file.name), 'utf8').trim());
  for (const text of new Set(own.length > 0 ? own : ['Its package has no licence file.'])) {
    texts.set(text, [...(texts.get(text) ?? []), `${name} ${version} (${license})`]);
  }
}
for (const [text, crates] of texts) {
  console.log(`${'='.repeat(80)}\n${crates.join('\n')}\n\n${text}\n`);
}
