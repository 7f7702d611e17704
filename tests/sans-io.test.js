/** The engine has no I/O, clock or thread: it may name only the parts of `std` listed here. */
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { test } = require('node:test');

const CORE = join(__dirname, '..', 'core');

/** Whole modules, and the harmless items of modules that hold more. */
const ALLOWED = `
  any array borrow cell char cmp collections convert error fmt hash iter marker mem num ops slice str
  net::IpAddr net::Ipv4Addr net::Ipv6Addr net::SocketAddr
  sync::Arc sync::LazyLock sync::OnceLock time::Duration
`
  .trim()
  .split(/\s+/);
const PRINTING = /\b(?:e?print(?:ln)?|dbg|thread_local)!/g;
const IO_CRATES = ['hyper', 'mio', 'rayon', 'reqwest', 'rustix', 'socket2', 'tokio', 'ureq'];

/** `a::{b, c::d}` gives `a::b` and `a::c::d`. */
function expand(path) {
  const group = path.match(/([\w:]*)\{([^{}]*)\}/);
  if (!group) return path.split(',').map((item) => item.trim());
  const items = group[2].split(',').filter((item) => item.trim());
  return expand(path.replace(group[0], items.map((item) => group[1] + item.trim()).join()));
}

function violations(source) {
  const code = source.replace(/^\s*\/\/.*/gm, '');
  const isAllowed = (path) => ALLOWED.some((name) => `${path}::`.startsWith(`std::${name}::`));
  const paths = (code.match(/\bstd\b(?:::\w+)*(?:::\{[^;]*\})?/g) ?? []).flatMap(expand);
  return [...paths.filter((path) => !isAllowed(path)), ...(code.match(PRINTING) ?? [])];
}

test('the check finds each way to reach the outside', () => {
  const source = `
    use std::{fmt, net::{IpAddr, TcpStream}, sync::Arc};
    use std as hidden;
    fn f() { std::thread::spawn(|| eprintln!("{:?}", std::time::Instant::now())); }`;
  assert.deepEqual(violations(source), [
    'std::net::TcpStream',
    'std',
    'std::thread::spawn',
    'std::time::Instant::now',
    'eprintln!',
  ]);
});

test('the engine uses no I/O, clock or thread of std', () => {
  const source = join(CORE, 'src');
  const files = readdirSync(source, { recursive: true }).filter((file) => file.endsWith('.rs'));
  assert.ok(files.includes('lib.rs'));
  for (const file of files) {
    assert.deepEqual(violations(readFileSync(join(source, file), 'utf8')), [], file);
  }
});

test('the engine depends on no crate for I/O', () => {
  const tree = ['tree', '--locked', '--edges', 'normal', '--prefix', 'none'];
  const crates = execFileSync('cargo', tree, { cwd: CORE, encoding: 'utf8' }).match(/^\S+/gm);
  assert.ok(crates.includes('jsonschema'));
  assert.deepEqual(
    crates.filter((name) => IO_CRATES.includes(name)),
    [],
  );
});
