/** Fetches a token issuer's keys for the engine, which checks them and decides when. */

import type { Bridge } from './bridge.js';
import { asError } from './errors.js';

const TIMEOUT_MS = 10_000;

export async function fetchKeys(bridge: Bridge, url: string): Promise<void> {
  try {
    const response = await fetch(url, {
      redirect: 'error',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const document = await response.text();
    if (response.status !== 200) throw new Error(`status ${response.status}`);
    bridge.engine.keysFetched(url, true, document);
  } catch (thrown) {
    const error = asError(thrown);
    bridge.engine.keysFetched(url, false, asError(error.cause ?? error).message);
  }
}
