const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const { mkdtempSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const net = require('node:net');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { examples } = require('../support/manual.js');
const { locate } = require('../support/needs.js');

function temporaryFolder(t) {
  const folder = mkdtempSync(path.join(tmpdir(), 'mcp-'));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A self-signed certificate for 127.0.0.1, as `{ cert, key }`. */
function certificate(t) {
  const cwd = temporaryFolder(t);
  const args =
    'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout key -out cert';
  execFileSync('openssl', args.split(' '), { cwd, stdio: 'pipe' });
  const read = (name) => readFileSync(path.join(cwd, name), 'utf8');
  return { cert: read('cert'), key: read('key') };
}

async function freePort() {
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Starts nginx with the manual's blocks, in front of these origins, and gives its own. */
async function nginx(t, ...upstreams) {
  const [{ source }] = examples('docs/deployment.md', 'nginx');
  const location = source.replace('127.0.0.1:3000', 'replicas');
  const [{ source: example }] = examples('docs/cluster.md', 'nginx');
  const servers = upstreams.map((origin) => `server ${new URL(origin).host};`);
  const upstream = example.replace(/server.*;/s, servers.join(' '));
  const port = await freePort();

  const folder = temporaryFolder(t);
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  );
  writeFileSync(
    path.join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${temporaries.join(' ')} ${upstream} server { listen 127.0.0.1:${port}; ${location} } }`,
  );
  const child = spawn(locate('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  t.after(() => child.kill('SIGKILL'));
  await once(child, 'spawn');
  const origin = `http://127.0.0.1:${port}`;
  await until(() => fetch(origin).catch(() => child.exitCode !== null));
  return origin;
}

/** For what gives no event. It fails after 20 seconds. */
async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    if (tries === 1000) throw new Error(`Still not true: ${condition}`);
    await sleep(20);
  }
}

/** Posts one modern request. */
function post(url, method, params = {}, { headers, ...init } = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
    ...params._meta,
  };
  const mirrored = {
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': method,
    'mcp-name': params.name ?? '',
  };
  return fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...mirrored, ...headers },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } }),
    ...init,
  });
}

module.exports = { certificate, freePort, nginx, post, temporaryFolder, until };
