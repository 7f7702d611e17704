// Builds the addon and compiles the TypeScript into lib/. npm runs this for an install from git.
const { execFileSync } = require('node:child_process');
const { copyFileSync, renameSync } = require('node:fs');
const path = require('node:path');

const root = path.join(__dirname, '..', '..');
const library =
  { darwin: 'libchainlesschain_mcp_node.dylib', win32: 'chainlesschain_mcp_node.dll' }[
    /** @type {string} */ (process.platform)
  ] ?? 'libchainlesschain_mcp_node.so';

/**
 * @param {string} program
 * @param {string[]} args
 */
function run(program, args) {
  // Standard output belongs to whoever called: `npm pack --json` parses it.
  execFileSync(program, args, { cwd: root, stdio: ['ignore', 2, 2] });
}

run('cargo', ['build', '--release', '--locked', '--package', 'chainlesschain-mcp-node']);
const typescript = path.dirname(require.resolve('typescript/package.json'));
run(process.execPath, [path.join(typescript, 'bin', 'tsc'), '--project', 'bindings-node']);

const target = path.resolve(root, process.env.CARGO_TARGET_DIR ?? 'target');
const addon = path.join(root, 'bindings-node', 'lib', `${process.platform}-${process.arch}.node`);
// Writing over a library that a running process has mapped would crash that process.
copyFileSync(path.join(target, 'release', library), `${addon}.${process.pid}`);
renameSync(`${addon}.${process.pid}`, addon);
