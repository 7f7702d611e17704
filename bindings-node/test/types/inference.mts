// Only compiled: each expected error proves that a type was inferred rather than `any`.
import { createServer, inputRequired, MCPServerBuilder, tracing } from '@chainlesschain/mcp-sdk';
import { type } from 'arktype';
import * as valibot from 'valibot';
import { z } from 'zod';

new MCPServerBuilder()
  .addTool({
    name: 'zod',
    inputSchema: z.object({ n: z.number().default(1) }),
    outputSchema: z.object({ text: z.string() }),
    handler: async ({ n }, ctx) => {
      const answer = await ctx.elicit('Sure?', z.object({ sure: z.boolean() }));
      // @ts-expect-error: a declined form has no content
      answer.content.sure;
      return { text: answer.action === 'accept' && answer.content.sure ? n.toFixed() : '' };
    },
  })
  .addTool({
    name: 'wrong output',
    outputSchema: z.object({ text: z.string() }),
    // @ts-expect-error: text must be a string
    handler: () => ({ text: 1 }),
  })
  .addTool({
    name: 'valibot',
    inputSchema: valibot.object({ n: valibot.number() }),
    // @ts-expect-error: n is a number
    handler: ({ n }) => n.length,
  })
  // @ts-expect-error: n is a number
  .addTool({ name: 'arktype', inputSchema: type({ n: 'number' }), handler: ({ n }) => n.length })
  // @ts-expect-error: n is a number
  .addTool({ name: 'shape', inputSchema: { n: z.number() }, handler: ({ n }) => n.length })
  .addTool({ name: 'json', inputSchema: { type: 'object' }, handler: ({ anything }) => anything })
  .addPrompt({ name: 'prompt', handler: ({ topic }) => topic ?? inputRequired({ state: 1 }) })
  .auth('bearer', { token: process.env.MCP_TOKEN })
  // @ts-expect-error: api-key has no token
  .auth('api-key', { token: '' });

createServer({ tools: [{ name: 'options', handler: ({ anything }) => anything }] });

// The real API and the real frameworks fit the structural types.
const mounted = createServer().use(tracing(await import('@opentelemetry/api')));
(await import('express')).default().use('/api', mounted.nodeHandler);
(await import('fastify')).fastify().all('/api/*', mounted.nodeHandler);
new (await import('hono')).Hono().all('/api/*', mounted.fetch);
(await import('node:http')).createServer(mounted.nodeHandler);
