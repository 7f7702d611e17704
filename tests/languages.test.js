// The table in docs/languages.md names only what exists, and all that a server or a context offers.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { readdirSync, readFileSync } = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Client, MCPServer } = require('@chainlesschain/mcp-sdk');
const { Context } = require('../bindings-node/lib/context.js');
const { ROOT } = require('./support/manual.js');

const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');
const found = (text, pattern) => Array.from(text.matchAll(pattern), ([, name]) => name);
const readAll = (folder, ending) =>
  readdirSync(path.join(ROOT, folder), { recursive: true })
    .filter((file) => file.endsWith(ending))
    .map((file) => read(path.join(folder, file)))
    .join('\n');

const rows = read('docs/languages.md')
  .match(/^\| Feature.*?\n\n/ms)[0]
  .trim()
  .split('\n');
const named = (...columns) =>
  rows.flatMap((row) => columns.flatMap((at) => found(row.split('|')[at + 1], /`(\w+)`/g)));

const nodeMembers = ({ prototype }) =>
  Object.getOwnPropertyNames(prototype).filter((name) => name !== 'constructor');

function pythonMembers(name) {
  const program = `from chainlesschain_mcp import ${name}; print(*dir(${name}))`;
  const names = execFileSync(path.join(ROOT, '.venv/bin/python'), ['-c', program], {
    encoding: 'utf8',
  });
  return found(names, /\b([a-z]\w*)/g);
}

/** Rust and C take options and definitions as JSON, whose keys only the engine spells out. */
const KEYS = read('core/src/server/options.rs') + read('core/src/server/definition.rs');
const HEADER = read('include/chainlesschain_mcp.h');
/** How a bare engine's host moves bytes and keys. */
const PLUMBING = /_(receive|receive_end|wants_input|set_writable|closed|keys_fetched)$/;

const LANGUAGES = {
  Node: () => ({
    listed: named(1),
    source: readAll('bindings-node/lib', '.d.ts'),
    offered: [MCPServer, Context].flatMap(nodeMembers),
  }),
  Python: () => ({
    listed: named(2),
    source: readAll('bindings-python/src', '.py'),
    offered: ['MCPServer', 'Context'].flatMap(pythonMembers),
  }),
  Rust: () => ({
    listed: named(3),
    source: readAll('drivers/src', '.rs') + KEYS,
    offered: found(read('drivers/src/server/mod.rs').split('impl Server {')[1], /pub fn (\w+)/g),
  }),
  C: () => ({
    listed: named(4, 5),
    source: HEADER + found(KEYS, /\b(cluster)\b/g).join(' '),
    offered: found(HEADER, /\b(ccmcp_(?:server|engine)_\w+)\(/g).filter(
      (name) => !PLUMBING.test(name),
    ),
  }),
};

for (const [language, inspect] of Object.entries(LANGUAGES)) {
  test(`the table is true of ${language}`, () => {
    const { listed, source, offered } = inspect();
    const words = new Set(source.match(/\w+/g));
    assert.ok(offered.length > 0);
    const unknown = listed.filter((name) => !words.has(name));
    const unlisted = offered.filter((name) => !listed.includes(name));
    assert.deepEqual({ unknown, unlisted }, { unknown: [], unlisted: [] });
  });
}

test('the two clients have the same methods', () => {
  const snake = (name) => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  // The getters repeat `server`, under the official SDK's names.
  const node = nodeMembers(Client).filter((name) => !/^get(Server|Instructions)/.test(name));
  const expected = node.map((name) =>
    name === 'notification' ? 'send_notification' : snake(name),
  );
  assert.deepEqual(pythonMembers('Client'), expected.sort());
});
