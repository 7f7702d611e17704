// `search_typed` on the guide's `McpServer`, on stdio.
const { McpServer } = require('@chainlesschain/mcp-sdk/server/mcp.js');
const { StdioServerTransport } = require('@chainlesschain/mcp-sdk/server/stdio.js');
const { z } = require('zod');
const { search, zodSchemas } = require('./tools.js');

const server = new McpServer({ name: 'bench', version: '1.0.0' });
server.registerTool('search_typed', zodSchemas(z), search.handler);
server.connect(new StdioServerTransport());
