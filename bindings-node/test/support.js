const { spawn } = require('node:child_process');
const { once } = require('node:events');
const path = require('node:path');
const { createInterface } = require('node:readline');

const FIXTURE = path.join(__dirname, 'fixtures', 'server.js');

/** The two ways in which bytes reach the engine: its own drivers, and Node's streams. */
const DRIVERS = { native: { MCP_SDK_PORTABLE: '' }, portable: { MCP_SDK_PORTABLE: '1' } };

const request = (id, method, params) => ({ jsonrpc: '2.0', id, method, params });
const callTool = (id, name, args = {}) => request(id, 'tools/call', { name, arguments: args });
const textOf = (result) => result.content.map((block) => block.text).join('');

/** Starts a Node program, which is killed when the test ends. */
function launch(t, args, { env, program = process.execPath, ...options } = {}) {
  const child = spawn(program, args, { ...options, env: { ...process.env, ...env } });
  t.after(() => child.kill('SIGKILL'));
  let stderr = '';
  let lines;
  child.stderr.setEncoding('utf8').on('data', (text) => {
    stderr += text;
  });
  child.stdin?.on('error', () => {});
  const line = async () => {
    lines ??= createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    return (await lines.next()).value;
  };
  return {
    child,
    line,
    exited: once(child, 'exit').then(([code, signal]) => code ?? signal),
    send: (message) =>
      child.stdin.write(`${typeof message === 'string' ? message : JSON.stringify(message)}\n`),
    receive: async () => JSON.parse(await line()),
    async logged(pattern) {
      while (!pattern.test(stderr)) await once(child.stderr, 'data');
      return stderr;
    },
  };
}

/** Starts the fixture on HTTP. */
async function launchHttp(t, env, options = {}) {
  const json = JSON.stringify({ transport: 'http', port: 0, ...options });
  const server = launch(t, [FIXTURE, json], { env });
  return { ...server, url: await server.line() };
}

function post(url, body, headers = {}, init = {}) {
  return fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: typeof body === 'string' ? body : JSON.stringify(body),
    ...init,
  });
}

module.exports = { DRIVERS, FIXTURE, callTool, launch, launchHttp, post, request, textOf };
