// Our client against servers that are built on the official SDKs.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { ANSWERS, connect, recorder } = require('./fixtures/client/support.js');
const { launch, textOf } = require('./support.js');

const MODERN = '2026-07-28';
const LEGACY = '2025-11-25';

const CASES = [
  { sdk: 1, expect: [LEGACY, 'stream'] },
  { sdk: 1, pin: '2025-06-18', expect: ['2025-06-18', 'stream'] },
  { sdk: 1, route: '/mcp', expect: [LEGACY, 'http'] },
  { sdk: 1, route: '/sse', expect: [LEGACY, 'sse'] },
  { sdk: 2, expect: [MODERN, 'stream'] },
  { sdk: 2, pin: LEGACY, expect: [LEGACY, 'stream'] },
  { sdk: 2, route: '/mcp', expect: [MODERN, 'http'] },
  { sdk: 2, route: '/mcp', pin: LEGACY, expect: [LEGACY, 'http'], isSessionless: true },
  { sdk: 2, route: '/session', expect: [LEGACY, 'http'] },
];

async function targetOf(t, { sdk, route }) {
  const program = require.resolve(`./fixtures/client/official-${sdk}.js`);
  if (!route) return { command: process.execPath, args: [program] };
  return (await launch(t, [program, 'http']).line()) + route;
}

for (const { pin, expect, isSessionless, ...server } of CASES) {
  const name = `SDK ${server.sdk}.x on ${server.route ?? 'stdio'}, ${pin ?? 'detected'}`;
  test(name, { timeout: 60_000 }, async (t) => {
    const onListChanged = recorder();
    const options = { ...ANSWERS, onListChanged, protocolVersion: pin, probeTimeoutMs: 30_000 };
    const client = await connect(t, await targetOf(t, server), options);
    assert.deepEqual([client.protocolVersion, client.server.transport], expect);
    assert.deepEqual(client.getServerVersion(), { name: 'official', version: `${server.sdk}` });

    // Before any list, so that the client has yet to learn of the header.
    if (server.sdk === 2) {
      assert.equal(textOf(await client.callTool('route', { region: ' 東京' })), ' 東京');
    }
    const onProgress = recorder();
    assert.equal(textOf(await client.callTool('echo', { say: 'é' }, { onProgress })), 'é');
    assert.equal((await onProgress.next())[0].progress, 1);
    assert.equal((await client.listTools()).tools[0].name, 'echo');
    assert.equal((await client.readResource('note://1')).contents[0].text, 'one');
    assert.equal((await client.getPrompt('greet')).messages[0].content.text, 'Hello');
    await assert.rejects(client.getPrompt('none'), { kind: 'remote', code: -32602 });
    await client.ping();

    // With no session, that server has no way to ask or tell a legacy client anything.
    if (!isSessionless) {
      assert.equal(textOf(await client.callTool('ask')), 'Ada yes file:///work');
      await client.callTool('change');
      assert.deepEqual(await onListChanged.next(), ['tools']);
    }
    await client.close();
  });
}

test('a pinned revision that the server lacks is refused by name', async (t) => {
  await assert.rejects(connect(t, await targetOf(t, { sdk: 1 }), { protocolVersion: MODERN }), {
    kind: 'protocol',
    message: /does not speak 2026-07-28/,
  });
});
