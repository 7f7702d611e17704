// The tools of the benchmark server in Node.

const tagsSchema = { type: 'array', items: { type: 'string' } };

const echo = {
  name: 'echo',
  description: 'Return the message',
  inputSchema: {
    type: 'object',
    properties: { message: { type: 'string' } },
    required: ['message'],
  },
  /** @param {{ message: string }} input */
  handler: async ({ message }) => message,
};

const search = {
  name: 'search',
  description: 'Find rows that match a query',
  inputSchema: {
    type: 'object',
    properties: {
      query: { type: 'string', minLength: 1 },
      limit: { type: 'integer', minimum: 1, maximum: 100 },
      tags: tagsSchema,
    },
    required: ['query', 'limit', 'tags'],
  },
  outputSchema: {
    type: 'object',
    properties: {
      rows: {
        type: 'array',
        items: {
          type: 'object',
          properties: {
            id: { type: 'integer' },
            title: { type: 'string' },
            score: { type: 'number' },
            tags: tagsSchema,
          },
          required: ['id', 'title', 'score', 'tags'],
        },
      },
    },
    required: ['rows'],
  },
  /** @param {{ query: string, limit: number, tags: string[] }} input */
  handler: async ({ query, limit, tags }) => {
    const rows = [];
    for (let id = 0; id < limit; id++) {
      rows.push({ id, title: `${query} ${id}`, score: 1 / (id + 2), tags });
    }
    return { rows };
  },
};

/**
 * The schemas of `search`, for a server that has loaded zod.
 * @param {typeof import('zod').z} z
 */
function zodSchemas(z) {
  const tags = z.array(z.string());
  const row = z.object({ id: z.int(), title: z.string(), score: z.number(), tags });
  return {
    inputSchema: z.object({ query: z.string().min(1), limit: z.int().min(1).max(100), tags }),
    outputSchema: z.object({ rows: z.array(row) }),
  };
}

module.exports = { echo, search, zodSchemas };
