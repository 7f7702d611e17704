/** Fetches a token issuer's keys for the engine, which checks them and decides when. */

import type { Bridge } from './bridge.js';
import { asError } from './errors.js';

const TIMEOUT_MS = 10_000;
/** More than the engine takes, so that it is the one to refuse. */
const MAX_BYTES = 2 << 20;

export async function fetchKeys(bridge: Bridge, url: string): Promise<void> {
  try {
    const response = await fetch(url, {
      redirect: 'error',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const document = await readStart(response);
    if (response.status !== 200) throw new Error(`status ${response.status}`);
    bridge.engine.keysFetched(url, true, document);
  } catch (thrown) {
    const error = asError(thrown);
    bridge.engine.keysFetched(url, false, asError(error.cause ?? error).message);
  }
}

async function readStart({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) break;
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
