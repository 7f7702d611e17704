/** A form's fields from a JSON Schema, and the arguments from what was typed into them. */

import type { JsonObject } from '#sdk';
import { t } from '../preferences';

export interface Field {
  name: string;
  description: string;
  required: boolean;
  /** Text is sent as typed. Anything else is typed or chosen as JSON. */
  isText: boolean;
  isNumber: boolean;
  choices: unknown[] | undefined;
  /** A value of the right shape, as it would be typed. */
  example: string;
}

const MAX_EXAMPLE_DEPTH = 5;

/** A server's schema may hold anything, and `true` is a schema too. */
const asObject = (value: unknown): JsonObject => Object(value ?? {});

/** For "this or null", the schema of "this". */
function withoutNull(given: unknown): JsonObject {
  const schema = asObject(given);
  const kinds = Array.isArray(schema.anyOf)
    ? schema.anyOf.map(asObject)
    : [schema.type].flat().map((type) => ({ type }));
  const [only, ...others] = kinds.filter(({ type }) => type !== 'null');
  return others.length ? schema : { ...schema, ...only };
}

function example(given: unknown, depth = 0): unknown {
  const { type, items, properties, default: preset, enum: choices } = withoutNull(given);
  if (preset !== undefined) return preset;
  if (Array.isArray(choices)) return choices[0];
  if (depth > MAX_EXAMPLE_DEPTH) return null;
  if (type === 'array') return [example(items, depth + 1)];
  if (type === 'object') {
    const members = Object.entries(asObject(properties));
    return Object.fromEntries(members.map(([name, each]) => [name, example(each, depth + 1)]));
  }
  if (type === 'number' || type === 'integer') return 0;
  return type === 'boolean' ? false : '';
}

export function fieldsOf({ properties, required }: JsonObject): Field[] {
  return Object.entries(asObject(properties)).map(([name, given]) => {
    const { type, description, enum: listed } = withoutNull(given);
    const choices = type === 'boolean' ? [true, false] : Array.isArray(listed) ? listed : undefined;
    const isText = type === 'string' && !choices;
    return {
      name,
      description: String(description ?? ''),
      required: Array.isArray(required) && required.includes(name),
      isText,
      isNumber: type === 'number' || type === 'integer',
      choices,
      example: isText ? String(example(given) ?? '') : JSON.stringify(example(given)),
    };
  });
}

function exactNumber(_key: string, value: unknown): unknown {
  const isRounded = typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (isRounded) throw new RangeError(t.value.tooLarge);
  return value;
}

/** An empty field is left out, unless it is required text. */
export function argumentsOf(fields: Field[], typed: Map<string, string>): JsonObject {
  const entries = fields.flatMap(({ name, isText, isNumber, required }) => {
    const text = typed.get(name) ?? '';
    if (isText) return text || required ? [[name, text]] : [];
    try {
      return text.trim() ? [[name, JSON.parse(text, exactNumber)]] : [];
    } catch (cause) {
      const expected = isNumber ? t.value.notNumber : t.value.notJson;
      throw new Error(`${name}: ${cause instanceof RangeError ? cause.message : expected}`, {
        cause,
      });
    }
  });
  return Object.fromEntries(entries);
}
