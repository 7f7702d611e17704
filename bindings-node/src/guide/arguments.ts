/** Reads the positional arguments of `McpServer`'s `tool` and `prompt`. */

import type { ToolAnnotations } from '../protocol.js';
import type { Schema } from '../schema.js';

interface Positional {
  description?: string;
  schema?: Schema;
  annotations?: ToolAnnotations;
}

/** What may stand between the name and the callback: `[description], [schema], [annotations]`. */
export function readPositional(given: unknown[]): Positional {
  const rest = [...given];
  const description = typeof rest[0] === 'string' ? (rest.shift() as string) : undefined;
  const [first, second] = rest as [object?, ToolAnnotations?];
  return first && rest.length === 1 && isAnnotations(first)
    ? { description, annotations: first }
    : { description, schema: first as Schema | undefined, annotations: second };
}

/** An empty object is a shape with no fields, as it is in the official SDK. */
function isAnnotations(value: object): boolean {
  const members = Object.entries(value);
  return (
    members.length > 0 &&
    members.every(([key, member]) => Object(member) !== member && /^title$|Hint$/.test(key))
  );
}
