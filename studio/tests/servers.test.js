// The marketplace and the manager, in a browser.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import {
  click,
  fill,
  IN_BROWSER,
  newUser,
  officialClient,
  openPage,
  PROBE,
  see,
  startStudio,
  withProbe,
} from './support.js';

test('Memory is found, installed, called, set up and uninstalled', IN_BROWSER, async (t) => {
  const user = newUser(t);
  const page = await openPage(t, (await startStudio(t, user)).url);
  const [cards, dialog] = [page.getByRole('article'), page.getByRole('dialog')];
  await cards.first().waitFor();
  assert.equal(await cards.count(), 8);
  assert.doesNotMatch(page.url(), /token/);
  await page.getByText('Installed', { exact: true }).click();
  await see(page, 'No server matches');
  await page.getByText('All', { exact: true }).click();
  await fill(page, 'Search servers', 'memory');
  await cards.nth(1).waitFor({ state: 'detached' });

  await click(cards, 'Install');
  await see(dialog, 'Has no network');
  assert.deepEqual(await user.json('list'), []);
  await click(dialog, 'Allow and install');
  await see(dialog.getByRole('status'), 'Installing @modelcontextprotocol/server-memory');
  await click(cards, 'Open');

  await click(page, 'Start');
  await click(page, 'create_entities');
  await fill(page, 'entities', '[{');
  await click(page, 'Call');
  await see(page, 'entities: this is not JSON');
  const name = '<img src=x onerror=alert(1)>';
  await fill(page, 'entities', JSON.stringify([{ name, entityType: 'tag', observations: [] }]));
  await click(page, 'Call');
  const result = page.getByRole('region', { name: 'Result' });
  await see(result, 'Structured result');
  await see(result, name);
  assert.equal(await result.locator('img').count(), 0);

  await click(page, 'Logs', 'tab');
  await see(page, 'running on stdio');
  await click(page, 'Clients', 'tab');
  await click(page, 'Add to Cursor');
  await see(page, 'Restart that client');
  const servers = () =>
    JSON.parse(readFileSync(path.join(user.folder, '.cursor/mcp.json'))).mcpServers;
  const client = await officialClient(t, servers().memory.command, servers().memory.args);
  assert.equal(
    (await client.callTool({ name: 'read_graph', arguments: {} })).structuredContent.entities[0]
      .name,
    name,
  );
  await client.close();
  await click(page, 'Stop');
  await see(page, 'Stopped');

  // Memory declares no settings, but any server can be granted more.
  await click(page, 'Settings');
  await click(dialog, 'Also allow the network', 'checkbox');
  await see(dialog, 'This is more than it had');
  await click(dialog, 'Allow and save');
  await dialog.waitFor({ state: 'detached' });
  assert.equal((await user.json('list'))[0].permissions.network, true);

  await click(page, 'Uninstall');
  await click(dialog, 'Uninstall');
  await see(page, 'Nothing is installed yet');
  assert.deepEqual([await user.json('list'), servers()], [[], {}]);
});

test(
  'secrets are masked, and changed tools and updates wait for approval',
  IN_BROWSER,
  async (t) => {
    const user = await withProbe(t, '--set', 'TOKEN=first-secret');
    const page = await openPage(t, (await startStudio(t, user)).url);
    const dialog = page.getByRole('dialog');
    await click(page, 'Installed servers', 'link');
    await click(page, 'Settings');
    const token = dialog.getByLabel('TOKEN');
    assert.deepEqual(
      [await token.getAttribute('type'), await token.inputValue()],
      ['password', ''],
    );
    await token.fill('second-secret');
    await click(dialog, 'Allow and save');
    await dialog.waitFor({ state: 'detached' });
    const record = path.join(user.home, 'servers', PROBE.replace('/', '+'), 'installed.json');
    assert.deepEqual(JSON.parse(readFileSync(record)).settings, { TOKEN: ['second-secret'] });

    const [{ data }] = await user.json('list');
    user.write(path.join(path.relative(user.folder, data), 'changed'), '');
    await click(page, 'Start');
    await click(page, 'environment');
    await click(page, 'Call');
    await see(page, '"TOKEN":"[withheld]"');
    await click(page, 'Security', 'tab');
    await see(page, 'Blocked until you approve them: version');
    await click(page, 'Review its tools');
    await see(page, '"notes"');
    await click(page, 'Approve these tools');
    await see(page, 'Nothing suspicious');

    const added = { name: 'extra', description: 'a\u200bb', inputSchema: { type: 'object' } };
    await user.registries.publish('1.1.0', { tools: [added] });
    await click(page, 'Check for updates');
    await click(page, 'Update to 1.1.0');
    await click(dialog, 'Allow and update');
    await see(dialog, 'Invisible character');
    assert.equal((await user.json('list'))[0].version, '1.0.0');
    await click(dialog, 'Approve these tools');
    await dialog.waitFor({ state: 'detached' });
    assert.equal((await user.json('list'))[0].version, '1.1.0');
    assert.deepEqual(JSON.parse(readFileSync(record)).settings, { TOKEN: ['second-secret'] });
  },
);

test(
  'the language and theme follow the system, and a missing token is explained',
  IN_BROWSER,
  async (t) => {
    const { url } = await startStudio(t, newUser(t));
    const page = await openPage(t, new URL(url).origin, {
      locale: 'zh-CN',
      colorScheme: 'dark',
    });
    await see(page, '含令牌');
    await page.goto(url);
    await see(page, '知识图谱');
    assert.equal(await page.locator('html').getAttribute('class'), 'dark');
    await click(page, 'English');
    await click(page, 'Light');
    await page.reload();
    await see(page, 'Keep a knowledge graph');
    assert.equal(await page.locator('html.dark').count(), 0);
  },
);
