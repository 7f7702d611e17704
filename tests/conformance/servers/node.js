/** The fixture server on the Node package. ../README.md states what it must serve. */
const { execSync } = require('node:child_process');
const { once } = require('node:events');
const { setTimeout: sleep } = require('node:timers/promises');
const { inputRequired, McpError, MCPServerBuilder, ToolError } = require('@chainlesschain/mcp-sdk');

const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC';
const WAV = 'UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==';
const IMAGE = { type: 'image', data: PNG, mimeType: 'image/png' };
const STRING = { type: 'string' };

const text = (text) => ({ type: 'text', text });
const embedded = (uri, mimeType, text) => ({ type: 'resource', resource: { uri, mimeType, text } });
const content = (...blocks) => ({ content: blocks });
const messages = (...blocks) => ({
  messages: blocks.map((content) => ({ role: 'user', content })),
});
const object = (properties, required) => ({ type: 'object', properties, required });
const field = (name, type = 'string') => object({ [name]: { type } }, [name]);
const startingWith = (values) => (prefix) => values.filter((value) => value.startsWith(prefix));

const [options, variant] = process.argv.slice(2);
const stats = { effects: 0, cancelled: 0, connects: 0, disconnects: 0 };
const builder = new MCPServerBuilder()
  .from(JSON.parse(options))
  .onConnect(() => stats.connects++)
  .onDisconnect(() => stats.disconnects++);
if (variant === 'custom-auth') {
  builder.auth('custom', {
    handler: ({ headers }) => (headers['x-user'] ? { id: headers['x-user'] } : false),
  });
}
if (variant === 'middleware') {
  builder.use(async (ctx, next) => {
    if (ctx.meta.middleware === 'refuse') throw new McpError(4003, 'Refused by middleware');
    if (ctx.meta.middleware === 'answer') return content(text('From middleware'));
    return { ...(await next()), seen: ctx.method };
  });
}
const server = builder.build();

const tool = (name, handler, rest) => server.addTool({ name, description: name, handler, ...rest });
const prompt = (name, handler, rest) =>
  server.addPrompt({ name, description: name, handler, ...rest });
const resource = (name, mimeType, handler) =>
  server.addResource({ uri: `test://${name}`, name, description: name, mimeType, handler });

if (variant === 'scoped') {
  tool('scoped', (_, ctx) => ({ principal: ctx.principal.id }), { scopes: ['secrets:read'] });
}

// The official suite: content.

tool('test_simple_text', () => 'This is a simple text response for testing.');
tool('test_image_content', () => content(IMAGE));
tool('test_audio_content', () => content({ type: 'audio', data: WAV, mimeType: 'audio/wav' }));
tool('test_embedded_resource', () =>
  content(
    embedded('test://embedded-resource', 'text/plain', 'This is an embedded resource content.'),
  ),
);
tool('test_multiple_content_types', () =>
  content(
    text('Multiple content types test:'),
    IMAGE,
    embedded('test://mixed-content-resource', 'application/json', '{"test":"data","value":123}'),
  ),
);
tool('test_error_handling', () => {
  throw new ToolError('This tool intentionally returns an error for testing');
});
tool('json_schema_2020_12_tool', () => 'done', { inputSchema: require('./contact.schema.json') });
tool('test_custom_header', ({ region }) => region, {
  inputSchema: object({ region: { type: 'string', 'x-mcp-header': 'Region' } }, ['region']),
});

resource('static-text', 'text/plain', () => 'This is the content of the static text resource.');
resource('static-binary', 'image/png', () => Buffer.from(PNG, 'base64'));
resource('watched-resource', 'text/plain', () => 'watched');
server.addResourceTemplate({
  uriTemplate: 'test://template/{id}/data',
  name: 'template',
  description: 'template',
  mimeType: 'application/json',
  complete: { id: startingWith(['123', '124', '200']) },
  handler: ({ id }) =>
    id === 'missing' ? undefined : { id, templateTest: true, data: `Data for ID: ${id}` },
});

prompt('test_simple_prompt', () => 'This is a simple prompt for testing.');
prompt(
  'test_prompt_with_arguments',
  ({ arg1, arg2 }) => `Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`,
  {
    arguments: ['arg1', 'arg2'].map((name) => ({ name, required: true })),
    complete: {
      arg1: startingWith(['paris', 'park', 'party', 'rome']),
      arg2: (_prefix, { arg1 }) => (arg1 ? [arg1] : []),
    },
  },
);
prompt(
  'test_prompt_with_embedded_resource',
  ({ resourceUri }) =>
    messages(
      embedded(resourceUri, 'text/plain', 'Embedded resource content for testing.'),
      text('Please process the embedded resource above.'),
    ),
  { arguments: [{ name: 'resourceUri', required: true }] },
);
prompt('test_prompt_with_image', () => messages(IMAGE, text('Please analyze the image above.')));

// The official suite: notifications.

async function logThrice(_args, ctx) {
  ctx.log('info', 'Tool execution started');
  await sleep(50);
  ctx.log('info', 'Tool processing data');
  await sleep(50);
  ctx.log('info', 'Tool execution completed');
  return 'done';
}
tool('test_tool_with_logging', logThrice);
tool('test_logging_tool', logThrice);
tool('test_tool_with_progress', async (_args, ctx) => {
  ctx.progress(0, 100);
  await sleep(50);
  ctx.progress(50, 100);
  await sleep(50);
  ctx.progress(100, 100);
  return 'done';
});
tool('test_reconnection', async (_args, ctx) => {
  ctx.closeStream();
  await sleep(100);
  return 'done';
});
tool('test_trigger_tool_change', () => {
  if (!server.removeTool('dynamic')) tool('dynamic', () => 'dynamic');
});
tool('test_trigger_prompt_change', () => {
  if (!server.removePrompt('dynamic')) prompt('dynamic', () => 'dynamic');
});

// The official suite: awaited questions.

async function elicit(ctx, lead, message, form) {
  const { action, content = {} } = await ctx.elicit(message, form);
  return `${lead}: action=${action}, content=${JSON.stringify(content)}`;
}
async function sample({ prompt = 'Hello' }, ctx) {
  const answer = await ctx.sample({ ...messages(text(prompt)), maxTokens: 100 });
  return `LLM response: ${answer.content.text}`;
}
const askName = async (ctx, message) => (await ctx.elicit(message, field('name'))).content?.name;

tool('test_sampling', sample, { inputSchema: field('prompt') });
tool('test_missing_capability', sample);
tool('test_streaming_elicitation', (_args, ctx) => askName(ctx, 'Name?'));
tool(
  'test_elicitation',
  ({ message }, ctx) => {
    const form = object({ username: STRING, email: STRING }, ['username', 'email']);
    return elicit(ctx, 'User response', message, form);
  },
  { inputSchema: field('message') },
);
tool('test_elicitation_sep1034_defaults', (_args, ctx) =>
  elicit(ctx, 'Elicitation completed', 'Defaults', require('./defaults.schema.json')),
);
tool('test_elicitation_sep1330_enums', (_args, ctx) =>
  elicit(ctx, 'Elicitation completed', 'Enums', require('./enums.schema.json')),
);

// The official suite: returned questions.

const formRequest = (message, name, type) => ({
  method: 'elicitation/create',
  params: { message, requestedSchema: field(name, type) },
});
const samplingRequest = (prompt, maxTokens) => ({
  method: 'sampling/createMessage',
  params: { ...messages(text(prompt)), maxTokens },
});
const NAME = { user_name: formRequest('What is your name?', 'name') };
const CAPITAL = { capital_question: samplingRequest('What is the capital of France?', 100) };
const ROOTS = { client_roots: { method: 'roots/list', params: {} } };

const oneRound = (requests, finish, state) => (_args, ctx) =>
  ctx.inputResponses ? finish(ctx.inputResponses, ctx.state) : inputRequired({ requests, state });
const asking = (suffix, handler) => tool(`test_input_required_result_${suffix}`, handler);
const confirm = oneRound(
  { confirm: formRequest('Please confirm', 'ok', 'boolean') },
  (_answers, state) => state,
  'state-ok',
);

const greetByName = oneRound(
  NAME,
  ({ user_name }) => `Hello, ${user_name.content?.name ?? 'nobody'}!`,
);

asking('elicitation', greetByName);
asking(
  'sampling',
  oneRound(CAPITAL, ({ capital_question }) => capital_question.content.text),
);
asking(
  'list_roots',
  oneRound(ROOTS, ({ client_roots }) => client_roots),
);
asking('request_state', confirm);
asking('tampered_state', confirm);
asking(
  'multiple_inputs',
  oneRound(
    { ...NAME, greeting: samplingRequest('Generate a greeting', 50), ...ROOTS },
    (answers) => answers,
    'state-ok',
  ),
);
asking('multi_round', (_args, { inputResponses, state }) => {
  const { step1, step2 } = inputResponses ?? {};
  if (step2) return `${state} likes ${step2.content?.color}`;
  const requests = step1
    ? { step2: formRequest('Step 2: What is your favorite color?', 'color') }
    : { step1: formRequest('Step 1: What is your name?', 'name') };
  return inputRequired({ requests, state: step1?.content?.name ?? 'nobody' });
});
asking('capabilities', (_args, ctx) => {
  if (ctx.inputResponses) return 'done';
  return inputRequired({ requests: ctx.client.capabilities.elicitation ? NAME : CAPITAL });
});
prompt(
  'test_input_required_result_prompt',
  oneRound(
    { user_context: formRequest('What context should the prompt use?', 'context') },
    ({ user_context }) => `Context: ${user_context.content?.context}`,
  ),
);

// The official suite: tasks.

const confirmed = async (ctx, message) =>
  (await ctx.elicit(message, field('confirm', 'boolean'))).content?.confirm === true;

tool('greet', ({ name }) => `Hello, ${name}!`);
tool(
  'slow_compute',
  ({ seconds }, ctx) => {
    ctx.progress(0, seconds);
    return sleep(seconds * 1000, 'done', { signal: ctx.signal });
  },
  { task: true, inputSchema: field('seconds', 'number') },
);
tool('failing_job', () => Promise.reject(new ToolError('The job failed')), { task: 'required' });
tool('protocol_error_job', () => Promise.reject(new McpError(4001, 'The job broke')), {
  task: true,
});
tool(
  'confirm_delete',
  async (_args, ctx) => ((await confirmed(ctx, 'Delete?')) ? 'deleted' : 'kept'),
  {
    task: true,
  },
);
tool('multi_input', (_args, ctx) => askTwice({ together: true }, ctx), { task: true });
tool('test_tool_with_task', greetByName, { task: 'required' });

// The transcripts.

tool('echo', ({ value }) => value);
tool('typed', (args) => args, require('./typed.tool.json'));
tool('fail', ({ protocol }) => {
  throw protocol ? new McpError(4001, 'Custom failure', { why: 'asked' }) : new Error('secret');
});
tool('context', (_args, ctx) => ({
  protocolVersion: ctx.protocolVersion,
  method: ctx.method,
  client: ctx.client.name ?? null,
  principal: ctx.principal?.id ?? null,
  meta: ctx.meta,
}));
tool('print', () => {
  process.stdout.write('printed by a handler');
});
tool('spawn', () => {
  execSync('printf "child read [%s]" "$(cat)"', { stdio: 'inherit' });
});
tool('late', (_args, ctx) => {
  setTimeout(() => {
    ctx.progress(1);
    ctx.log('error', 'late');
    stats.effects++;
  });
  return 'done';
});
tool('touch', ({ uri }) => server.notifyResourceUpdated(uri), { inputSchema: field('uri') });

async function wait(_args, ctx) {
  ctx.progress(1, undefined, 'waiting');
  await once(ctx.signal, 'abort');
  stats.cancelled++;
  ctx.progress(2);
  return 'too late';
}
tool('wait', wait);
tool('wait_briefly', wait, { timeoutMs: 100 });

async function askTwice({ together }, ctx) {
  stats.effects++;
  const names = together
    ? await Promise.all([askName(ctx, 'First?'), askName(ctx, 'Second?')])
    : [await askName(ctx, 'First?'), await askName(ctx, 'Second?')];
  return names.map((name) => name ?? 'nobody').join(' and ');
}
tool('ask_twice', askTwice);
tool('ask_or_catch', async ({ url }, ctx) => {
  try {
    if (url) return (await ctx.elicit({ mode: 'url', message: 'Sign in', url })).action;
    return { roots: await ctx.roots() };
  } catch (error) {
    if (!(error instanceof McpError)) throw error;
    return `caught ${error.code}`;
  }
});
resource('asking', 'text/plain', (_variables, ctx) => askName(ctx, 'Name?'));

server.addMethod({ name: 'fixture/stats', handler: () => stats });
server.addMethod({
  name: 'fixture/echo',
  inputSchema: field('say'),
  handler: ({ say }) => ({ say }),
});

server.start().then(() => server.url && console.log(server.url));
