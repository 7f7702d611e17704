import { Preset } from '../client/preset.js';

/** The HTTP+SSE transport of 2024-11-05. The headers go with the stream and with each message. */
export class SSEClientTransport extends Preset {
  constructor(url: URL | string, options?: { requestInit?: { headers?: Record<string, string> } }) {
    const headers = options?.requestInit?.headers;
    super(url, { transport: 'sse', ...(headers && { headers }) });
  }
}
