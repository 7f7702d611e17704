// What the Node peers share: everything about the tools but their schemas.

export const serverInfo = { name: 'bench', version: '1.0.0' };

/** @param {string} message */
export const text = (message) => ({ content: [{ type: 'text', text: message }] });

export const echo = {
  description: 'Return the message',
  /** @param {{ message: string }} input */
  handler: async ({ message }) => text(message),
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

/** @type {Record<string, Buffer>} */
const blobs = {};

/**
 * @param {URL | string} uri
 * @param {{ size: string }} variables
 */
export async function blob(uri, { size }) {
  blobs[size] ??= Buffer.alloc(Number(size), 'abc');
  return { contents: [{ uri: String(uri), blob: blobs[size].toString('base64') }] };
}

export const shelves = Array.from({ length: Number(process.env.BENCH_EXTRAS ?? 0) }, (_, at) => ({
  uri: `bench://shelf/${at + 1}/{id}`,
  /** @type {(uri: URL | string, variables: { id: string }) => Promise<object>} */
  read: async (uri, { id }) => ({ contents: [{ uri: String(uri), text: `${at + 1} ${id}` }] }),
}));
