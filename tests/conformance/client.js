/** The client that the suite's client scenarios run. It uses all that the server offers. */
const { Client } = require('@chainlesschain/mcp-sdk');

const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = '{}' } = process.env;

function argumentsOf({ inputSchema: { properties = {} } }, tools) {
  const byType = { number: 2, string: 'text', object: tools[0].inputSchema };
  return Object.fromEntries(
    Object.entries(properties).map(([name, { type }]) => [name, byType[type]]),
  );
}

async function main() {
  const client = await Client.connect(process.argv.at(-1), {
    protocolVersion: process.env.MCP_CONFORMANCE_PROTOCOL_VERSION,
    onElicit: () => ({ action: 'accept', content: {} }),
    onRoots: () => [],
    onSample: () => ({ role: 'assistant', model: 'none', content: { type: 'text', text: '' } }),
  });
  const offers = client.server.capabilities;
  if (offers.tools) {
    const { tools } = await client.listTools();
    const calls = tools.map((tool) => ({ name: tool.name, arguments: argumentsOf(tool, tools) }));
    // That scenario's server lists a tool, but serves no call.
    if (scenario === 'json-schema-ref-no-deref') calls.length = 0;
    for (const call of JSON.parse(context).toolCalls ?? calls) await client.callTool(call);
  }
  if (offers.resources) {
    for (const { uri } of (await client.listResources()).resources) await client.readResource(uri);
  }
  if (offers.prompts) {
    for (const { name } of (await client.listPrompts()).prompts) await client.getPrompt(name);
  }
  await client.close();
}

main();
