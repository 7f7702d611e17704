/** Turns a client's options into the engine's. */

import type { Untyped } from '../schema.js';
import type { ClientOptions } from './types.js';

/** The engine learns only which handlers there are, and refuses any key that it does not know. */
export function engineOptions({ agent, signal, headers, ...options }: ClientOptions): object {
  const plain: Untyped = {};
  for (const [name, value] of Object.entries(options)) {
    const isFunction = typeof value === 'function';
    if (/^on[A-Z]/.test(name) && value !== undefined && !isFunction) {
      throw new TypeError(`option ${name} must be a function`);
    }
    if (name !== 'onError' && name !== 'onClose') plain[name] = isFunction || value;
  }
  return { ...plain, headers: headers && plainHeaders(headers) };
}

/** JSON would lose a `Headers` object, and a token from a variable that is not set. */
function plainHeaders(headers: object): object {
  const entries = Symbol.iterator in headers ? [...(headers as Headers)] : Object.entries(headers);
  return Object.fromEntries(entries.map(([name, value]) => [name, value ?? null]));
}
