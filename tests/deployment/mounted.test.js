// A server mounted at /api in the app that a team already has.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const path = require('node:path');
const { createInterface } = require('node:readline');
const { describe, test } = require('node:test');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const {
  StreamableHTTPClientTransport,
} = require('@modelcontextprotocol/sdk/client/streamableHttp.js');
const LANGUAGES = require('../conformance/languages.js');
const { needs } = require('../support/needs.js');
const { Issuer } = require('./issuer.js');
const { WAYS, signIn } = require('./sign-in.js');
const { nginx, post, until } = require('./support.js');

const APPS = {
  node: {
    command: [process.execPath, path.join(__dirname, 'apps', 'node.js')],
    frameworks: ['node:http', 'express', 'fastify', 'hono', 'hono, after a body parser'],
  },
  python: {
    command: [
      path.join(__dirname, '..', '..', '.venv', 'bin', 'python'),
      path.join(__dirname, 'apps', 'python.py'),
    ],
    frameworks: ['starlette', 'fastapi', 'fastapi, after a body parser'],
  },
};

for (const {
  command: [program, script],
  frameworks,
} of LANGUAGES.flatMap((language) => APPS[language] ?? [])) {
  for (const framework of frameworks) {
    describe(framework, { timeout: 240_000 }, () => {
      const start = async (t, options) => {
        const args = [
          script,
          framework,
          JSON.stringify({ logLevel: 'error', rateLimit: false, ...options }),
        ];
        const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'] });
        t.after(() => child.kill('SIGKILL'));
        const [origin] = await once(createInterface(child.stdout), 'line');
        return origin;
      };

      test(
        'the official client signs in and calls a scoped tool, directly and through nginx',
        needs('nginx'),
        async (t) => {
          const issuer = await Issuer.start(t);
          const origin = await start(t, { auth: issuer.auth, trustProxy: true });
          for (const resource of [`${origin}/api/mcp`, `${await nginx(t, origin)}/tools/api/mcp`]) {
            for (const way of Object.values(WAYS)) {
              const client = await signIn(t, resource, way);
              assert.equal(
                (await client.callTool({ name: 'scoped' })).structuredContent.principal,
                'ann',
              );
              assert.equal(issuer.resource, resource);
            }
          }
        },
      );

      test('it serves beside the app, checks the origin, and notices a disconnection', async (t) => {
        const origin = await start(t);
        const url = `${origin}/api/mcp`;
        assert.equal(await (await fetch(`${origin}/api/own`)).text(), 'own');
        assert.equal((await post(`${url}/`, 'tools/list', {}, { redirect: 'error' })).status, 200);
        assert.equal(
          (await post(url, 'tools/list', {}, { headers: { origin: 'https://example.com' } }))
            .status,
          403,
        );

        const client = new Client({ name: 'test', version: '1' });
        await client.connect(new StreamableHTTPClientTransport(new URL(url)));
        t.after(() => client.close());
        const value = '世'.repeat(1 << 20);
        assert.ok(
          (await client.callTool({ name: 'echo', arguments: { value } })).content[0].text === value,
        );

        const stats = async () => (await (await post(url, 'fixture/stats')).json()).result;
        const streamed = await post(url, 'tools/call', {
          name: 'wait',
          _meta: { progressToken: 1 },
        });
        for await (const chunk of streamed.body.pipeThrough(new TextDecoderStream())) {
          if (chunk.includes('notifications/progress')) break;
        }
        await until(async () => (await stats()).cancelled === 1);

        const controller = new AbortController();
        const silent = post(url, 'tools/call', { name: 'wait' }, { signal: controller.signal });
        await until(async () => (await stats()).calls === 2);
        controller.abort();
        await assert.rejects(silent);
        await until(async () => (await stats()).cancelled === 2);
      });
    });
  }
}
