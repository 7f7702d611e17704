// Our client follows our server's tasks.
const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { once } = require('node:events');
const path = require('node:path');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { z } = require('zod');
const { McpError, ToolError, createServer } = require('@chainlesschain/mcp-sdk');
const { bin } = require('../../package.json');
const { ANSWERS, connect, recorder } = require('./fixtures/client/support.js');
const { textOf } = require('./support.js');

const timeout = 30_000;

async function listen(t, options) {
  const onAbort = recorder();
  const server = createServer({ transport: 'http', port: 0, logToStderr: false, ...options });
  const tools = {
    async ask(_, ctx) {
      ctx.progress(1, 2, 'Asking');
      const [{ content }, roots] = await Promise.all([
        ctx.elicit('Who?', { name: z.string() }),
        ctx.roots(),
      ]);
      return `${content.name} ${roots[0].uri}`;
    },
    async wait(_, ctx) {
      ctx.progress(1);
      onAbort(await once(ctx.signal, 'abort'));
    },
    fail({ code }) {
      throw code ? new McpError(code, 'Broken', { why: 1 }) : new ToolError('Failed');
    },
  };
  for (const [name, handler] of Object.entries(tools))
    server.addTool({ name, handler, task: true });
  server.addTool({ name: 'only', task: 'required', handler: () => 'As a task' });
  await server.start();
  t.after(() => server.stop());
  return { server, onAbort };
}

for (const way of ['memory', 'http']) {
  const reach = (t, server, options) => connect(t, way === 'http' ? server.url : server, options);

  test(`a task's progress, questions and failures, over ${way}`, { timeout }, async (t) => {
    const client = await reach(t, (await listen(t)).server, ANSWERS);
    const [reports, statuses] = [[], []];
    const result = await client.callTool(
      'ask',
      {},
      {
        onProgress: (report) => reports.push(report),
        onTask: ({ status }) => statuses.push(status),
      },
    );
    assert.equal(textOf(result), 'Ada file:///work');
    assert.deepEqual(reports, [{ progress: 1, total: 2, message: 'Asking' }]);
    assert.deepEqual([statuses.includes('input_required'), statuses.at(-1)], [true, 'completed']);

    assert.equal((await client.callTool('fail')).isError, true);
    const error = { kind: 'remote', code: 7, message: 'Broken', data: { why: 1 } };
    await assert.rejects(client.callTool('fail', { code: 7 }), error);
  });

  test(`an abort or closing cancels a task, over ${way}`, { timeout }, async (t) => {
    const { server, onAbort } = await listen(t);
    const client = await reach(t, server);
    const controller = new AbortController();
    const options = { signal: controller.signal, onTask: () => controller.abort() };
    await assert.rejects(client.callTool('wait', {}, options), { name: 'AbortError' });
    await onAbort.next();

    await assert.rejects(client.callTool('wait', {}, { onTask: () => client.close() }), /closed/);
    await onAbort.next();
  });
}

test('a client without the extension gets an ordinary call, or an error', {
  timeout,
}, async (t) => {
  const { server } = await listen(t);
  for (const options of [{ tasks: false }, { protocolVersion: '2025-11-25' }]) {
    const client = await connect(t, server, { ...ANSWERS, ...options });
    const result = await client.callTool('ask', {}, { onTask: assert.fail });
    assert.equal(textOf(result), 'Ada file:///work');
  }
  const client = await connect(t, server, { tasks: false });
  await assert.rejects(client.callTool('only'), { code: -32021 });
});

test('only its principal can take up a task, or cancel it', { timeout }, async (t) => {
  const handler = ({ headers }) => ({ id: headers.user });
  const { server } = await listen(t, { auth: { type: 'custom', handler } });
  const as = (user) => connect(t, server.url, { headers: { user } });
  const [owner, again, stranger] = [await as('ada'), await as('ada'), await as('eve')];

  const [onTask, onTakenUp] = [recorder(), recorder()];
  const ended = assert.rejects(owner.callTool('wait', {}, { onTask }), { kind: 'cancelled' });
  const [{ taskId }] = await onTask.next();
  await assert.rejects(stranger.taskResult(taskId), { code: -32602 });
  await stranger.close();

  const followed = assert.rejects(again.taskResult(taskId, { onTask: onTakenUp }), /cancelled/);
  assert.equal((await onTakenUp.next())[0].status, 'working');
  await again.request('tasks/cancel', { taskId });
  await Promise.all([ended, followed]);
});

test('mcp-sdk call follows a task', { timeout }, async (t) => {
  const { server } = await listen(t);
  const args = [path.join(__dirname, '../..', bin['mcp-sdk']), 'call', server.url, 'only'];
  assert.equal((await promisify(execFile)(process.execPath, args)).stdout, 'As a task\n');
});
