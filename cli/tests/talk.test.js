const assert = require('node:assert/strict');
const { readFileSync } = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { createServer } = require('@chainlesschain/mcp-sdk');
const { ROOT, listen, newUser } = require('../../catalog/tests/support.js');

const ESCAPES = '\x1b]0;title\x07\x9b2J\r\u202e';

async function serve(t, options = {}) {
  const properties = { text: { type: 'string' }, count: { type: 'number' } };
  const server = createServer({
    name: 'sample',
    transport: { type: 'http', port: 0 },
    logToStderr: false,
    tools: [{ name: 'echo', inputSchema: { type: 'object', properties }, handler: (args) => args }],
    ...options,
  });
  await server.start();
  t.after(() => server.stop());
  return server.url;
}

/** The command for a stdio server with these tools, after some code of its own. */
function probe(user, tools, prelude = '') {
  user.write('package.json', JSON.stringify({ version: '1.0.0', tools }));
  const source = readFileSync(path.join(ROOT, 'catalog/tests/probe.js'), 'utf8');
  return ['--', process.execPath, user.write('probe.js', prelude + source)];
}

test('inspect, call and doctor reach a URL, on both transports', async (t) => {
  const { ok, json, fails } = newUser(t);
  const url = await serve(t, { auth: { type: 'bearer', token: 'open sesame' } });
  const login = '--header=Authorization: Bearer open sesame';
  for (const at of [url, `${url}/v1/sse`]) {
    assert.match(await ok('inspect', at, login), /echo\(text\?, count\?\)/);
    const { structuredContent } = await json('call', at, 'echo', 'text=1', 'count=1', login);
    assert.deepEqual(structuredContent, { text: '1', count: 1 });
  }
  await fails(1, /count/, 'call', url, 'echo', '--args={"count":"many"}', login);
  await fails(1, /401|unauthorized|credentials/i, 'inspect', url);
  const { revisions, problems } = await json('doctor', url, login);
  assert.deepEqual([revisions.map(({ tools }) => tools), problems], [[1, 1, 1, 1, 1], []]);
});

test('doctor reports noise and schemas that clients reject', async (t) => {
  const user = newUser(t);
  const properties = { list: { type: 'array' }, any: true, lost: { $ref: '#/$defs/gone' } };
  const tools = [
    { name: 'two words', inputSchema: {} },
    { name: 'loose', inputSchema: { type: 'object', properties, anyOf: [{}] } },
  ];
  const { stdout } = await user.fails(
    1,
    /./,
    'doctor',
    ...probe(user, tools, 'console.log("Up");'),
  );
  const expected = [
    /2026-07-28 +The server does not speak/,
    /2024-11-05 +works/,
    /stdout-noise .*Up/,
    /two words +model APIs want a name/,
    /two words +inputSchema needs/,
    /list is an array without items/,
    /any is true/,
    /anyOf at the top/,
    /loose .*gone/,
  ];
  for (const pattern of expected) assert.match(stdout, pattern);
});

test('doctor follows OAuth discovery to where it breaks', async (t) => {
  const { run } = newUser(t);
  const documents = {};
  const { url } = await listen(t, (request, response) => {
    const document = documents[request.url];
    response.setHeader('www-authenticate', `Bearer resource_metadata="${url}/resource"`);
    response.writeHead(document ? 200 : request.url === '/mcp' ? 401 : 404);
    response.end(JSON.stringify(document));
  });
  const check = async () => {
    const { problems } = JSON.parse((await run('doctor', `${url}/mcp`, '--json')).stdout);
    return problems.flatMap(({ kind, detail }) => (kind === 'oauth' ? [detail] : [])).join('\n');
  };
  assert.match(await check(), /no resource metadata.*404/);
  documents['/resource'] = { resource: `${url}/other`, authorization_servers: [`${url}/a`] };
  assert.match(await check(), /resource is .*other.*has no metadata/s);
  documents['/resource'].resource = `${url}/mcp`;
  const issuer = { issuer: url, authorization_endpoint: url, token_endpoint: url };
  documents['/a/.well-known/openid-configuration'] = issuer;
  assert.match(await check(), /must be equal.*S256/s);
  Object.assign(issuer, { issuer: `${url}/a`, code_challenge_methods_supported: ['S256'] });
  assert.equal(await check(), '');
});

test("a server's text cannot act on the terminal, and stays whole in JSON", async (t) => {
  const user = newUser(t);
  const server = probe(user, [{ name: ESCAPES, description: ESCAPES, inputSchema: {} }]);
  const read = ['call', 'read', `path=${user.write('text', ESCAPES)}`];
  const crash = ['--', process.execPath, '-e', `console.error(${JSON.stringify(ESCAPES)})`];
  for (const command of [['inspect'], ['inspect', '--json'], ['doctor'], read]) {
    for (const target of [server, crash]) {
      const { stdout, stderr } = await user.run(...command, ...target);
      assert.match(stdout + stderr, /\\u001b/);
      assert.doesNotMatch((stdout + stderr).replaceAll('\n', ''), /[\p{Cc}\p{Cf}]/u);
    }
  }
  assert.equal((await user.json(...read, ...server)).content[0].text, ESCAPES);
});

test('mistakes and silence get a cause and an exit code', async (t) => {
  const { fails } = newUser(t);
  await fails(2, /similar.*install/s, 'instal');
  await fails(2, /Name one server/, 'inspect');
  await fails(2, /"kind":"not-found"/, 'inspect', 'memory', '--json');
  await fails(2, /--args is not a JSON object/, 'call', 'x', '--args=[]', '--', 'node');
  await fails(1, /Cannot start no-such-program/, 'inspect', '--', 'no-such-program');
  const { url } = await listen(t, () => {});
  await fails(1, /1000 ms|timed out|silent/i, 'inspect', url, '--timeout=1');
});

test('every command in the manual parses', async (t) => {
  const { ok } = newUser(t);
  const pages = ['cli', 'registry'].map((name) => readFileSync(`${ROOT}/docs/${name}.md`, 'utf8'));
  const commands = Array.from(pages.join('\n').matchAll(/^mcp-sdk (.*?)( -- .*| +#.*)?$/gm));
  assert.ok(commands.length > 8);
  for (const [, line] of commands) {
    const words = line.match(/'.*?'|\S+/g).map((word) => word.replaceAll("'", ''));
    assert.match(await ok(...words, '--help'), /Usage:/);
  }
});
