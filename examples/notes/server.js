// A notes server: `server.js [--http] [--port 3000] [--folder ./notes]`. It serves stdio by default.
const path = require('node:path');
const { parseArgs } = require('node:util');
const { MCPServerBuilder, ToolError } = require('@chainlesschain/mcp-sdk');
const { z } = require('zod');
const { NoteStore } = require('./store.js');

const { values: flags } = parseArgs({
  options: {
    http: { type: 'boolean', default: false },
    port: { type: 'string', default: process.env.PORT ?? '3000' },
    folder: { type: 'string', default: path.join(__dirname, 'data') },
  },
});
const notes = new NoteStore(path.resolve(flags.folder));

/** @param {string} id */
const uriOf = (id) => `notes://${encodeURIComponent(id)}`;

/** @param {string} prefix */
const completeId = async (prefix) => (await notes.ids()).filter((id) => id.startsWith(prefix));

/** @param {string} id */
async function existing(id) {
  const note = await notes.get(id);
  if (!note) throw new ToolError(`There is no note ${JSON.stringify(id)}. Search for its id.`);
  return note;
}

/** @type {import('@chainlesschain/mcp-sdk').MCPServer} */
const server = new MCPServerBuilder()
  .name('notes')
  .version('1.0.0')
  .description('Keeps Markdown notes in a folder')
  .addTool({
    name: 'add_note',
    description: 'Save a new note',
    inputSchema: z.object({ title: z.string().regex(/^.+$/).max(200), body: z.string() }),
    outputSchema: z.object({ id: z.string(), uri: z.string() }),
    annotations: { destructiveHint: false },
    handler: async ({ title, body }) => {
      const id = await notes.add(title, body);
      return { id, uri: uriOf(id) };
    },
  })
  .addTool({
    name: 'search_notes',
    description: 'Find the notes that hold every word of a query',
    inputSchema: z.object({ query: z.string(), limit: z.int().min(1).max(100).default(10) }),
    outputSchema: z.object({
      notes: z.array(z.object({ id: z.string(), title: z.string(), uri: z.string() })),
    }),
    annotations: { readOnlyHint: true },
    handler: async ({ query, limit }) => {
      const found = await notes.search(query, limit);
      return { notes: found.map(({ id, title }) => ({ id, title, uri: uriOf(id) })) };
    },
  })
  .addTool({
    name: 'delete_note',
    description: 'Delete a note, once the user has confirmed it',
    inputSchema: z.object({ id: z.string() }),
    handler: async ({ id }, ctx) => {
      const note = await existing(id);
      const answer = await ctx.elicit(`Delete "${note.title}"?`, z.object({ sure: z.boolean() }));
      if (answer.action !== 'accept' || !answer.content.sure) throw new ToolError('Not confirmed');
      await notes.remove(note);
      server.notifyResourceUpdated(uriOf(id));
      return `Deleted ${id}`;
    },
  })
  .addResourceTemplate({
    uriTemplate: 'notes://{id}',
    name: 'note',
    description: 'The text of one note',
    mimeType: 'text/markdown',
    complete: { id: completeId },
    handler: async ({ id }) => (await notes.get(id))?.text,
  })
  .addPrompt({
    name: 'summarize',
    description: 'Summarize one note',
    arguments: [{ name: 'id', description: "The note's id", required: true }],
    complete: { id: completeId },
    handler: async ({ id }) =>
      `Summarize this note in three sentences:\n\n${(await existing(id)).text}`,
  })
  .transport(flags.http ? 'http' : 'stdio', { port: Number(flags.port) })
  .build();

async function main() {
  await server.start();
  if (!server.url) return;
  const search = { name: 'search_notes', arguments: { query: '' } };
  const request = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: search };
  console.log(`The notes server is at ${server.url}
It keeps its notes in ${notes.folder}

Add it to an MCP client:
  ${JSON.stringify({ mcpServers: { notes: { type: 'http', url: server.url } } })}

Or call it by hand:
  curl ${server.url}/v1/message -H 'content-type: application/json' -d '${JSON.stringify(request)}'

Ctrl-C stops it.`);
}

main().catch((error) => {
  console.error(`${error.message}\nSet PORT, or pass --port, to use another port.`);
  process.exitCode = 1;
});
