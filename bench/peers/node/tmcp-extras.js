// What tmcp adds for the cases beyond the main table.
import * as v from 'valibot';
import { blob, search, shelves, text } from './tools.js';

const form = v.object({ text: v.string() });

/**
 * @param {import('tmcp').McpServer} server
 * @param {object} searchConfig
 */
export function addExtras(server, searchConfig) {
  const addTool = (name, more, handler) =>
    server.tool(
      { name, description: name, schema: v.object({ message: v.string(), ...more }) },
      handler,
    );
  const addTemplate = (uri, read) => server.template({ name: uri, description: uri, uri }, read);

  server.tool({ name: 'search_typed', ...searchConfig }, search.handler);
  addTool('count', { steps: v.number() }, async ({ message, steps }) => {
    for (let step = 1; step <= steps; step++) server.progress(step, steps);
    return text(message);
  });
  addTool('ask', {}, async ({ message }) =>
    text((await server.elicitation(message, form)).content.text),
  );
  addTool('touch', {}, async ({ message }) => {
    server.changed('resource', 'bench://news');
    return text(message);
  });
  server.resource({ name: 'news', description: 'news', uri: 'bench://news' }, () => ({}));
  addTemplate('bench://blob/{size}', blob);
  for (const { uri, read } of shelves) addTemplate(uri, read);
}
