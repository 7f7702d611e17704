/** Drives a server's process with the official clients. */
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { resolve } = require('node:path');
const { createInterface } = require('node:readline');
const { Client, StreamableHTTPClientTransport } = require('@modelcontextprotocol/client');
const { ReadBuffer, serializeMessage } = require('@modelcontextprotocol/sdk/shared/stdio.js');

const ERAS = ['2026-07-28', 'legacy'];

const built = (path) => resolve(__dirname, '../..', process.env.CARGO_TARGET_DIR ?? 'target', path);
const text = (result) => result.content[0].text;

/** `ended` gives the exit code or the signal, and all of standard error. */
function start(t, [program, ...args], options) {
  const child = spawn(program, args, options);
  t.after(() => child.kill('SIGKILL'));
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (chunk) => {
    stderr += chunk;
  });
  const ended = once(child, 'close').then(([code, signal]) => ({ status: code ?? signal, stderr }));
  return { child, ended };
}

/** The official stdio transport hides how its process ended, which is what valgrind reports by. */
function transportOf(child) {
  const buffer = new ReadBuffer();
  const transport = {
    start: async () => {},
    send: async (message) => void child.stdin.write(serializeMessage(message)),
    close: async () => void child.stdin.end(),
  };
  child.on('close', () => transport.onclose?.());
  child.stdout.on('data', (chunk) => {
    buffer.append(chunk);
    for (let next = buffer.readMessage(); next; next = buffer.readMessage()) {
      transport.onmessage(next);
    }
  });
  return transport;
}

async function clientOn(transport, era, answer) {
  const client = new Client(
    { name: 'test', version: '1.0.0' },
    {
      capabilities: { elicitation: {} },
      versionNegotiation: { mode: era === 'legacy' ? era : { pin: era } },
    },
  );
  client.setRequestHandler('elicitation/create', (request) => answer(request.params));
  await client.connect(transport);
  return client;
}

async function connect(t, era, command, answer, options) {
  const server = start(t, command, options);
  return { ...server, client: await clientOn(transportOf(server.child), era, answer) };
}

/** For a server that prints its URL. `nextLine` gives what else it prints. */
async function connectHttp(t, era, command, answer, options) {
  const server = start(t, command, options);
  const lines = createInterface(server.child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => (await lines.next()).value;
  const transport = new StreamableHTTPClientTransport(new URL(await nextLine()));
  const client = await clientOn(transport, era, answer);
  t.after(() => client.close());
  return { ...server, client, nextLine };
}

module.exports = { built, connect, connectHttp, ERAS, start, text };
