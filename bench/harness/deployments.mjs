// Who is measured in the `costs` case: ours in each deployment, and what to hold a mounting against.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { costs } from './cases.mjs';
import { nodeVersion, pythonVersion } from './servers.mjs';

/** @import { Scope, Server, Setting } from './servers.mjs' */

const { Issuer } = createRequire(import.meta.url)('../../tests/deployment/issuer.js');

const only = [costs.name];
const mounted = () => ({ flags: ['--path', '/api/mcp'] });
const onOwnPort = { plain: undefined, bearer, jwt, tls, middleware: undefined };

/** Each takes the name of a deployment. */
export const deployedServers = {
  node: ['node', 'bench/servers/deployed.js'],
  python: ['.venv/bin/python', 'bench/servers/deployed.py'],
};

/** @type {Server[]} */
export const deployments = [
  ...ours('node', deployedServers.node, ['http', 'express', 'fastify', 'hono']),
  ...ours('python', deployedServers.python, ['fastapi', 'starlette']),
  {
    ...peer('server-2-express', 'express', 'node bench/peers/node/express.js official'),
    version: () => nodeVersion('@modelcontextprotocol/server'),
  },
  {
    ...peer('bare-express', 'bare-express', 'node bench/peers/node/express.js bare'),
    version: () => nodeVersion('express'),
  },
  {
    ...peer('mcp-fastapi', 'fastapi', '.venv/bin/python bench/peers/python/official.py fastapi'),
    version: () => pythonVersion('mcp'),
  },
  {
    ...peer('bare-fastapi', 'bare-fastapi', '.venv/bin/python bench/peers/python/bare.py'),
    version: () => pythonVersion('fastapi'),
  },
];

/**
 * @param {string} language
 * @param {string[]} command Takes the name of a deployment.
 * @param {string[]} frameworks
 * @returns {Server[]}
 */
function ours(language, command, frameworks) {
  const ways = { ...onOwnPort, ...Object.fromEntries(frameworks.map((name) => [name, mounted])) };
  return Object.entries(ways).map(([way, prepare]) => ({
    name: `${language}-${way}`,
    group: way,
    command: [...command, way],
    ours: true,
    jit: language === 'node',
    baseline: `${language}-plain`,
    only,
    prepare,
  }));
}

/**
 * @param {string} name
 * @param {string} group
 * @param {string} command
 * @returns {Server}
 */
function peer(name, group, command) {
  return {
    name,
    group,
    command: command.split(' '),
    jit: command.startsWith('node'),
    only,
    prepare: mounted,
  };
}

/** @returns {Setting} */
function bearer() {
  const token = crypto.randomUUID();
  return { options: { auth: { type: 'bearer', token } }, flags: presenting(token) };
}

/**
 * @param {Scope} scope
 * @returns {Promise<Setting>}
 */
async function jwt(scope) {
  const issuer = await Issuer.start(scope);
  return { options: { auth: issuer.auth }, flags: presenting(issuer.token()) };
}

/** @param {string} token */
function presenting(token) {
  return ['--header', `Authorization: Bearer ${token}`];
}

/** @returns {Setting} */
function tls() {
  // rustls refuses an authority's certificate as a server's, and openssl makes one by default.
  const args = `req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -keyout -
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE`;
  const pem = execFileSync('openssl', args.split(/\s+/), { encoding: 'utf8', stdio: 'pipe' });
  const [key, cert] = pem.split(/(?=-----BEGIN CERTIFICATE)/);
  return { options: { tls: { cert, key } }, flags: ['--tls', cert] };
}
