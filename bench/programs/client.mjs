// Times a client's `search` calls to the C server on stdio, 32 in flight:
// `client.mjs ours|official ROWS WARMUP SECONDS`.
import assert from 'node:assert/strict';

const [which, ...numbers] = process.argv.slice(2);
const [limit, warmup, seconds] = numbers.map(Number);
const server = { command: 'bench/serve', args: ['c', 'stdio'] };

async function connectOurs() {
  const { Client } = await import('@chainlesschain/mcp-sdk');
  return Client.connect(server);
}

async function connectOfficial() {
  const { Client } = await import('@modelcontextprotocol/client');
  const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
  const client = new Client({ name: 'bench', version: '1.0.0' });
  await client.connect(new StdioClientTransport(server));
  return client;
}

const client = await (which === 'ours' ? connectOurs() : connectOfficial());

/** @param {number} duration In seconds. */
async function rateFor(duration) {
  const started = performance.now();
  let calls = 0;
  async function keepCalling() {
    while (performance.now() - started < duration * 1000) {
      const query = `#${++calls}`;
      const result = await client.callTool({
        name: 'search',
        arguments: { query, limit, tags: ['alpha', 'beta'] },
      });
      assert.equal(Object(result.structuredContent).rows[limit - 1].title, `${query} ${limit - 1}`);
    }
  }
  await Promise.all(Array.from({ length: 32 }, keepCalling));
  return (calls * 1000) / (performance.now() - started);
}

await rateFor(warmup);
console.log(JSON.stringify({ rate: await rateFor(seconds) }));
await client.close();
