/** What clients do in the soak. Each visit checks its answers, and gives its number of requests. */
const assert = require('node:assert/strict');
const { call, initialize, listen, modern, post, request } = require('../faults/support.js');

const ACCEPTED = { action: 'accept', content: { name: 'Ada' } };
const LONG = 'long text '.repeat(2000);

/** Requests with what their answers must hold. The number is each one's share of 100. */
const MIX = [
  [44, call('echo', { value: '世界' }), '"text":"'],
  [1, call('echo', { value: LONG }), LONG],
  [20, call('typed', { count: 1, xs: '[1,2]' }), '"structuredContent"'],
  [8, call('typed', { count: -1 }), '"isError":true'],
  [2, call('fail'), 'reference'],
  [2, call('missing'), '-32602'],
  [10, request('resources/read', { uri: 'test://template/7/data' }), '"contents"'],
  [10, request('prompts/get', { name: 'test_simple_prompt' }), '"messages"'],
  [1, request('tools/list'), '"tools"'],
  [2, call('touch', { uri: 'test://watched-resource' }), '"content":[]'],
].flatMap(([share, ...rest]) => Array(share).fill(rest));

async function sendAll(connection, requests) {
  connection.socket.write(requests.map(([bytes]) => bytes).join(''));
  for (const [, expected] of requests) {
    const { body } = await connection.response();
    assert.ok(body.includes(expected), body);
  }
  return requests.length;
}

const MODERN_MIX = MIX.map(([message, expected]) => [post(modern(message)), expected]);

/** It asks two questions. Every fourth visitor walks away from the first. */
async function answerQuestions(connection, visitor) {
  let retry = {};
  for (let sent = 1; ; sent++) {
    const { result } = (await connection.send(post(modern(call('ask_twice'), retry)))).json();
    if (visitor % 4 === 0) return sent;
    if (!result.requestState) {
      assert.equal(result.content[0].text, 'Ada and Ada');
      return sent;
    }
    const [key] = Object.keys(result.inputRequests);
    retry = { requestState: result.requestState, inputResponses: { [key]: ACCEPTED } };
  }
}

/** It leaves in the middle of a call, or of a stream. */
async function modernVisit(connection, visitor) {
  const sent =
    (await sendAll(connection, MODERN_MIX)) + (await answerQuestions(connection, visitor));
  assert.equal((await connection.send(post('{"jsonrpc":'))).status, 400);
  const waiting = modern(call('wait'), { _meta: { progressToken: 1 } });
  const last = visitor % 3 ? waiting : listen([`test://template/${visitor}/data`]);
  assert.equal((await connection.send(post(last))).status, 200);
  return sent + 2;
}

/** Every other visitor leaves its session to expire. */
async function legacyVisit(connection, visitor) {
  const id = (await connection.send(post(initialize()))).header('mcp-session-id');
  const session = { 'mcp-session-id': id };
  const subscribe = request('resources/subscribe', { uri: `test://template/${visitor}/data` });
  const requests = [[subscribe, '"result"'], ...MIX];
  const sent = await sendAll(
    connection,
    requests.map(([message, expected]) => [post(message, session), expected]),
  );
  const method = visitor % 2 ? 'DELETE' : 'GET';
  const last = `${method} /mcp HTTP/1.1\r\nhost: localhost\r\nmcp-session-id: ${id}\r\n\r\n`;
  assert.equal((await connection.send(last)).status, method === 'GET' ? 200 : 204);
  return sent + 2;
}

/** One connection, from its opening to its reset. */
async function visit(http, visitor) {
  const connection = http.connect();
  const sent = await (visitor % 5 < 2 ? legacyVisit : modernVisit)(connection, visitor);
  connection.reset();
  return sent;
}

module.exports = { MIX, visit };
