const assert = require('node:assert/strict');
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const { homedir, tmpdir } = require('node:os');
const path = require('node:path');
const { text } = require('node:stream/consumers');

const ROOT = path.join(__dirname, '..', '..');
const BIN = path.join(ROOT, require('../../package.json').bin['mcp-sdk']);
const PROBE = 'test.example/probe';

/** A user with an empty home folder, who runs the command there. */
function newUser(t) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'mcp sdk 用户-')));
  t.after(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  const home = path.join(folder, 'registry');
  const env = {
    // Mirrors that are set in the real home folder still apply.
    npm_config_userconfig: path.join(homedir(), '.npmrc'),
    ...process.env,
    HOME: folder,
    XDG_CONFIG_HOME: path.join(folder, '.config'),
    MCP_SDK_HOME: home,
    MCP_SDK_REGISTRY_URL: 'set by each test that refreshes',
    npm_config_cache: path.join(folder, '.npm'),
  };
  const start = (args, options) =>
    spawn(process.execPath, [BIN, ...args], { env, cwd: folder, ...options });
  async function run(...args) {
    const child = start(args);
    child.stdin.end();
    const output = [text(child.stdout), text(child.stderr), once(child, 'exit')];
    const [stdout, stderr, [status]] = await Promise.all(output);
    return { stdout, stderr, status };
  }
  async function ok(...args) {
    const { stdout, stderr, status } = await run(...args);
    assert.equal(status, 0, stderr + stdout);
    return stdout.trimEnd();
  }
  async function fails(status, pattern, ...args) {
    const result = await run(...args);
    assert.match(result.stderr + result.stdout, pattern);
    assert.equal(result.status, status);
    return result;
  }
  function write(name, content) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
    return file;
  }
  const json = async (...args) => JSON.parse(await ok('--json', ...args));
  return { folder, home, env, start, run, ok, fails, json, write };
}

async function listen(t, handler) {
  const server = http.createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => server.close().closeAllConnections();
  t.after(close);
  const { port } = server.address();
  return { server, close, port, url: `http://127.0.0.1:${port}` };
}

/** A `server.json` for the probe. */
function probeEntry(version, { network = false, name = PROBE, ...overrides } = {}) {
  const environmentVariables = [{ name: 'TOKEN', isSecret: true }];
  const transport = { type: 'stdio' };
  const own = { registryType: 'npm', identifier: 'probe', version, transport };
  return {
    name,
    version,
    description: 'Does as it is told',
    packages: [{ ...own, environmentVariables, ...overrides }],
    _meta: { 'com.chainlesschain/mcp-sdk': { id: 'memory', permissions: { network } } },
  };
}

/** Points a user at an MCP registry and an npm registry on loopback, which offer the probe. */
async function newRegistries(t, user) {
  const manifest = { name: 'probe', 'dist-tags': {}, versions: {} };
  const state = { entries: [], beforeDownload: async () => {} };
  const { url, close } = await listen(t, async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, url);
    if (pathname === '/v0.1/servers') {
      const from = Number(searchParams.get('cursor')?.replace('a&b/', '') ?? 0);
      const to = from + Number(searchParams.get('limit'));
      const servers = state.entries.slice(from, to).map((server) => ({ server }));
      const nextCursor = state.cursor ?? (to < state.entries.length ? `a&b/${to}` : undefined);
      response.end(JSON.stringify({ servers, metadata: { nextCursor } }));
    } else if (pathname.endsWith('.tgz')) {
      await state.beforeDownload();
      response.end(fs.readFileSync(path.join(user.folder, pathname)));
    } else {
      response.setHeader('cache-control', 'no-store').end(JSON.stringify(manifest));
    }
  });
  Object.assign(user.env, { MCP_SDK_REGISTRY_URL: url, npm_config_registry: url });

  async function publish(version, { network, ...fields } = {}) {
    const scripts = { postinstall: 'exit 1' };
    const own = { name: 'probe', version, bin: { probe: 'probe.js' }, scripts, ...fields };
    user.write('package/package.json', JSON.stringify(own));
    user.write('package/probe.js', fs.readFileSync(path.join(__dirname, 'probe.js')));
    execFileSync('tar', ['czf', `${version}.tgz`, 'package'], { cwd: user.folder });
    manifest.versions[version] = { ...own, dist: { tarball: `${url}/${version}.tgz` } };
    manifest['dist-tags'].latest = version;
    state.entries = [probeEntry(version, { network })];
    await user.ok('refresh');
  }
  return Object.assign(state, { url, close, publish });
}

/** A user who has installed version 1.0.0 of the probe. */
async function withProbe(t, ...options) {
  const user = newUser(t);
  const registries = await newRegistries(t, user);
  await registries.publish('1.0.0');
  await user.ok('install', PROBE, '--yes', ...options);
  return { ...user, registries };
}

module.exports = { BIN, PROBE, ROOT, listen, newRegistries, newUser, probeEntry, withProbe };
