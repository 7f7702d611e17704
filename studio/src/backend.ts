/** The pages' one way to their host. */

import type { Command, Params, Result, StudioAnswer, StudioRequest } from '#api';
import { t } from './preferences';

declare global {
  interface Window {
    /** Set by the Electron preload script. */
    mcpStudio?: { send(request: StudioRequest): Promise<StudioAnswer> };
  }
}

export class BackendError extends Error {
  constructor(
    readonly kind: string,
    message: string,
  ) {
    super(message);
  }
}

/** Moves the token out of the address bar, to where this tab finds it after a reload. */
function takeToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!token) return false;
  sessionStorage.setItem('token', token);
  history.replaceState(null, '', location.pathname);
  return true;
}
takeToken();
addEventListener('hashchange', () => takeToken() && location.reload());

async function send(json: string): Promise<StudioAnswer> {
  // Through JSON, since Electron cannot clone Vue's proxies.
  if (window.mcpStudio) return window.mcpStudio.send(JSON.parse(json));
  const headers = { Authorization: `Bearer ${sessionStorage.getItem('token')}` };
  const response = await fetch('api', { method: 'POST', headers, body: json }).catch(() => {
    throw new BackendError('unreachable', t.value.unreachable);
  });
  if (response.status === 401) throw new BackendError('unauthorized', t.value.unauthorized);
  return response.json();
}

export async function call<Name extends Command>(
  command: Name,
  params: Params<Name>,
): Promise<Result<Name>> {
  const answer = await send(JSON.stringify({ command, params }));
  if ('error' in answer) throw new BackendError(answer.error.kind, answer.error.message);
  return answer.result as Result<Name>;
}
