/** The user's handlers: what they imply for the engine, and which one each message is for. */

import type { Untyped } from '../schema.js';
import type { ClientOptions, Handlers } from './types.js';

const HANDLERS = new Set<string>([
  'onElicit',
  'onSample',
  'onRoots',
  'onLog',
  'onResourceUpdated',
  'onListChanged',
  'onNotification',
  'onError',
  'onClose',
] satisfies (keyof Handlers)[]);

/** The options that the engine reads. It refuses any that it does not know. */
export function engineOptions({ agent, signal, headers, ...options }: ClientOptions): object {
  const plain: Untyped = {};
  for (const [name, value] of Object.entries(options)) {
    // JSON would drop a misspelt handler without a word.
    if (!HANDLERS.has(name)) plain[name] = typeof value === 'function' ? true : value;
    else if (value !== undefined && typeof value !== 'function') {
      throw new TypeError(`option ${name} must be a function`);
    }
  }
  return {
    ...plain,
    headers: headers && plainHeaders(headers),
    capabilities: {
      elicitation: options.onElicit && {},
      sampling: options.onSample && {},
      roots: options.onRoots && {},
      ...options.capabilities,
    },
    logLevel: options.logLevel ?? (options.onLog && 'info'),
    listChanges: Boolean(options.onListChanged ?? options.onNotification),
  };
}

/** JSON would lose a `Headers` object, and a token from a variable that is not set. */
function plainHeaders(headers: object): object {
  const entries = Symbol.iterator in headers ? [...(headers as Headers)] : Object.entries(headers);
  return Object.fromEntries(entries.map(([name, value]) => [name, value ?? null]));
}

export async function answer(
  { onElicit, onSample, onRoots }: Handlers,
  method: string,
  params: Untyped,
  signal: AbortSignal,
): Promise<unknown> {
  if (method === 'elicitation/create' && onElicit) return onElicit(params as never, { signal });
  if (method === 'sampling/createMessage' && onSample) return onSample(params as never, { signal });
  if (method === 'roots/list' && onRoots) return { roots: await onRoots(params, { signal }) };
  throw new Error(`The client declares the capability for ${method}, but has no handler for it`);
}

/** Runs the handler for this kind of notification, if there is one. */
export function hear(handlers: Handlers, method: string, params: Untyped): unknown {
  if (method === 'notifications/message') return handlers.onLog?.(params as never);
  if (method === 'notifications/resources/updated') return handlers.onResourceUpdated?.(params.uri);
  const list = /^notifications\/(tools|prompts|resources)\/list_changed$/.exec(method)?.[1];
  return list && handlers.onListChanged?.(list as never);
}
