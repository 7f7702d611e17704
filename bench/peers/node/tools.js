// What the Node peers share: everything about the tools but their schemas.

export const serverInfo = { name: 'bench', version: '1.0.0' };

export const echo = {
  description: 'Return the message',
  /** @param {{ message: string }} input */
  handler: async ({ message }) => ({ content: [{ type: 'text', text: message }] }),
};

export const search = {
  description: 'Find rows that match a query',
  /** @param {{ query: string, limit: number, tags: string[] }} input */
  handler: async ({ query, limit, tags }) => {
    const rows = [];
    for (let id = 0; id < limit; id++) {
      rows.push({ id, title: `${query} ${id}`, score: 1 / (id + 2), tags });
    }
    const output = { rows };
    return { content: [{ type: 'text', text: JSON.stringify(output) }], structuredContent: output };
  },
};

const fillers = Number(process.env.BENCH_FILLERS ?? 0);

/** `search` and the fillers, which copy it. */
export const searchNames = ['search', ...Array.from({ length: fillers }, (_, i) => `filler_${i}`)];
