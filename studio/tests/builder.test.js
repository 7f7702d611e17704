// The builder, in a browser, and what it exports, with the official client.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import {
  BIN,
  click,
  fill,
  IN_BROWSER,
  newUser,
  officialClient,
  openPage,
  ROOT,
  see,
  startStudio,
} from './support.js';

const PYTHON = path.join(ROOT, '.venv', 'bin', 'python');
/** Text that would be code if it were quoted wrongly in JavaScript, Python or a page. */
const AWKWARD = `"""'\\\n\`\${1}\` {x} {{other}} $& <b>你好</b>`;

async function openBuilder(t, user) {
  const studio = await startStudio(t, user);
  const page = await openPage(t, studio.url);
  await click(page, 'Builder', 'link');
  await see(page, 'The engine accepts');
  return { page, studio };
}

async function download(page, user, button) {
  const [file] = await Promise.all([page.waitForEvent('download'), click(page, button)]);
  const saved = path.join(user.folder, file.suggestedFilename());
  await file.saveAs(saved);
  return saved;
}

const preview = async (page) =>
  JSON.parse(await page.getByRole('region', { name: 'Config' }).locator('pre').textContent());
const upload = (page, content) =>
  page
    .locator('[type=file]')
    .setInputFiles({ name: 'a.json', mimeType: '', buffer: Buffer.from(content) });

test(
  'a server is built by dragging, tested, and exported in three forms',
  IN_BROWSER,
  async (t) => {
    const user = newUser(t);
    const { page, studio } = await openBuilder(t, user);
    const list = page.getByRole('list', { name: 'Definitions' });
    const drag = (name) => page.getByRole('button', { name }).dragTo(list.getByText('Drag a tool'));
    const toolNames = async () => (await preview(page)).tools.map(({ name }) => name);

    await drag('Add a tool');
    await fill(list, 'Name', 'greet');
    await fill(list, 'Description', AWKWARD);
    await click(list, 'Add a parameter');
    await fill(list, 'Parameter name', 'who');
    await click(list, 'Add a parameter');
    await fill(list, 'Parameter name', 'who');
    await see(page, 'greet has two parameters named "who"');
    await fill(list, 'Parameter name', 'times');
    await list.getByRole('group', { name: 'Parameter type' }).last().click();
    await page.getByText('integer', { exact: true }).click();
    await fill(list, 'Template', `{{who}} × {{ times }} ${AWKWARD}`);
    await drag('Add a resource');
    await fill(list, 'URI', 'notes://{id}');
    await fill(list, 'Template', 'Note {{id}}');
    await drag('Add a prompt');
    await click(list, 'Add a parameter');
    await fill(list, 'Template', 'Explain {{arg_1}}');

    await page.getByRole('button', { name: 'Add a tool' }).press('Enter');
    await fill(list, 'Name', 'greet');
    await page
      .getByRole('region', { name: 'Config' })
      .getByRole('alert')
      .getByText('greet')
      .waitFor();
    assert.equal(await page.getByRole('button', { name: 'Export config' }).isDisabled(), true);
    await fill(list, 'Name', 'first');
    await click(list, 'Tool first');
    await list
      .locator('.grip')
      .last()
      .dragTo(list, { targetPosition: { x: 100, y: 4 } });
    assert.deepEqual(await toolNames(), ['first', 'greet']);
    await list.getByRole('button', { name: 'Move down' }).first().press('Enter');
    assert.deepEqual(await toolNames(), ['greet', 'first']);

    await click(page, 'Test Connection');
    const dialog = page.getByRole('dialog');
    await fill(dialog, 'who', 'Ada');
    await fill(dialog, 'times', '2');
    await click(dialog, 'Call');
    await see(dialog, 'Ada × 2');
    await click(dialog, 'close');

    mkdirSync(path.join(user.folder, 'node_modules/@chainlesschain'), { recursive: true });
    symlinkSync(ROOT, path.join(user.folder, 'node_modules/@chainlesschain/mcp-sdk'));
    for (const [command, ...args] of [
      [process.execPath, BIN, 'serve', await download(page, user, 'Export config')],
      [process.execPath, await download(page, user, 'Node starter')],
      [PYTHON, await download(page, user, 'Python starter')],
    ]) {
      const client = await officialClient(t, command, args);
      const greet = (args) => client.callTool({ name: 'greet', arguments: args });
      assert.equal(
        (await greet({ who: '{{times}}', times: 3 })).content[0].text,
        `{{times}} × 3 ${AWKWARD}`,
      );
      assert.equal((await greet({ who: 'Ada', times: 1.5 })).isError, true);
      assert.equal((await client.readResource({ uri: 'notes://7' })).contents[0].text, 'Note 7');
      const { messages } = await client.getPrompt({
        name: 'prompt_1',
        arguments: { arg_1: 'MCP' },
      });
      assert.equal(messages[0].content.text, 'Explain MCP');
      await client.close();
    }

    const built = await preview(page);
    await see(page, 'Draft saved');
    await page.reload();
    assert.deepEqual(await preview(page), built);
    await studio.stop();
    assert.deepEqual(await preview((await openBuilder(t, user)).page), built);
  },
);

test(
  'an imported config keeps all that it says, and is tested over HTTP with auth',
  IN_BROWSER,
  async (t) => {
    const user = newUser(t);
    const { page } = await openBuilder(t, user);
    const pixel = 'R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==';
    user.write(
      'draw.mjs',
      `export const draw = () => ({ content: [{ type: 'image', mimeType: 'image/gif', data: '${pixel}' }] });`,
    );
    const inputSchema = {
      type: 'object',
      properties: { size: { enum: [1, 2] }, any: true },
      additionalProperties: false,
    };
    const config = {
      format: 1,
      name: 'imported',
      transport: { type: 'http', host: '127.0.0.1', port: 0 },
      auth: { type: 'basic', username: 'ada', secretEnv: 'PASSWORD' },
      tools: [{ name: 'draw', inputSchema, handler: { module: 'draw.mjs', export: 'draw' } }],
    };
    await upload(page, '{ "format": 2 }');
    await see(page, 'It has format 2');
    await upload(page, `\ufeff${JSON.stringify(config, null, 2).replaceAll('\n', '\r\n')}`);
    await see(page, '"imported"');
    assert.deepEqual(await preview(page), config);
    await click(page, 'Import');
    await see(page, 'The file will replace this draft');
    await Promise.all([page.waitForEvent('filechooser'), click(page, 'Confirm')]);

    await click(page, 'Test Connection');
    await click(page, 'Call');
    assert.equal(
      await page
        .getByAltText('image/gif')
        .evaluate((image) => image.decode().then(() => image.naturalWidth)),
      1,
    );
    await click(page, 'close');

    await fill(page, 'Environment variable', 'sk-pasted-by-mistake');
    await page.getByRole('button', { name: 'Export config', disabled: true }).waitFor();
    await see(page, 'Draft saved');
    const { draft } = JSON.parse(readFileSync(path.join(user.home, 'studio-draft.json')));
    assert.deepEqual(draft.auth, { type: 'basic', username: 'ada', secretEnv: '' });
  },
);
