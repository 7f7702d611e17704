const { spawn } = require('node:child_process');
const { once } = require('node:events');
const path = require('node:path');
const { createInterface } = require('node:readline');
const { freePort, until } = require('../deployment/support.js');
const { ROOT } = require('../support/manual.js');
const { locate } = require('../support/needs.js');

const PROGRAMS = {
  node: [process.execPath, path.join(__dirname, 'apps', 'node.js')],
  python: [path.join(ROOT, '.venv', 'bin', 'python'), path.join(__dirname, 'apps', 'python.py')],
};

/** A Redis that forgets everything when it stops. */
class Redis {
  static async start(t, ...settings) {
    const redis = Object.assign(new Redis(), { port: await freePort(), settings });
    t.after(() => redis.child.kill('SIGKILL'));
    await redis.start();
    return redis;
  }

  get option() {
    return { url: `redis://127.0.0.1:${this.port}`, secret: 'a secret for these tests' };
  }

  async start() {
    const args = ['--port', this.port, '--bind', '127.0.0.1', '--save', '', ...this.settings];
    this.child = spawn(locate('redis'), args, { stdio: ['ignore', 'pipe', 'inherit'] });
    for await (const line of createInterface(this.child.stdout)) {
      if (/ready to accept/i.test(line)) return void this.child.stdout.resume();
    }
    throw new Error('Redis did not start');
  }

  async stop() {
    this.child.kill('SIGKILL');
    await once(this.child, 'exit');
  }
}

/** Gives `{ url, pid, signal }`. A signal goes to its workers too. */
async function replica(t, language, mode, options, env) {
  const [program, script] = PROGRAMS[language];
  const settings = JSON.stringify({
    name: 'twin',
    rateLimit: false,
    logToStderr: false,
    ...options,
  });
  const child = spawn(program, [script, mode, settings], {
    stdio: ['pipe', 'pipe', 'inherit'],
    detached: true,
    env: { ...process.env, ...env },
  });
  const signal = (name) => process.kill(-child.pid, name);
  t.after(() => child.exitCode === null && child.signalCode === null && signal('SIGKILL'));
  for await (const url of createInterface(child.stdout)) return { url, pid: child.pid, signal };
  throw new Error(`The ${language} replica did not start`);
}

const health = async (url) => (await (await fetch(`${url}/v1/health`)).json()).status;

const untilHealth = (status, replicas) =>
  Promise.all(replicas.map(({ url }) => until(async () => (await health(url)) === status)));

/** Posts a message in a legacy session. */
function inSession(url, session, message, init) {
  const headers = { 'content-type': 'application/json', accept: 'application/json' };
  if (session) headers['mcp-session-id'] = session;
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, ...message });
  return fetch(url, { method: 'POST', headers, body, ...init });
}

async function openSession(url, init) {
  const params = { protocolVersion: '2025-11-25', capabilities: {} };
  const response = await inSession(url, undefined, { method: 'initialize', params }, init);
  await response.arrayBuffer();
  return response.headers.get('mcp-session-id');
}

const call = (name, args) => ({ method: 'tools/call', params: { name, arguments: args } });

module.exports = { call, inSession, openSession, Redis, replica, untilHealth };
