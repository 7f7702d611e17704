/** Schemas as users write them: JSON Schema, a Standard Schema, or an object of Standard Schemas. */

import type { JsonObject } from './protocol.js';

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Checked<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** What zod, valibot, arktype and others have in common: https://standardschema.dev */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly vendor: string;
    readonly validate: (value: unknown) => Checked<Output> | Promise<Checked<Output>>;
  };
}

export type Shape = Record<string, StandardSchema>;
export type Schema = StandardSchema | Shape | JsonObject;

// biome-ignore lint/suspicious/noExplicitAny: JSON Schema gives no static type, and users should not have to cast
export type Untyped = Record<string, any>;

/** The type of a value that has passed `S`. */
export type Infer<S> =
  S extends StandardSchema<infer Output>
    ? Output
    : S extends Shape
      ? { [Key in keyof S]: S[Key] extends StandardSchema<infer Output> ? Output : never }
      : Untyped;

type Side = 'input' | 'output';
type Converters = Record<Side, (options: JsonObject) => JsonObject>;

/** @internal */
export interface ReadSchema {
  json: JsonObject;
  /** Set when a library made `json`. It applies the defaults and rules that JSON Schema lacks. */
  validate?: StandardSchema['~standard']['validate'];
}

/** @internal */
export function readSchema(schema: Schema, side: Side): ReadSchema {
  if (isStandard(schema)) {
    return {
      json: toJsonSchema(schema, side),
      validate: (value) => schema['~standard'].validate(value),
    };
  }
  const fields = Object.values(schema);
  const isShape = fields.length > 0 && fields.every(isStandard);
  return isShape ? readShape(schema as Shape, side) : { json: schema };
}

/** @internal Issues with JSON pointers, as the engine reports its own. */
export function describeIssues(issues: readonly Issue[]): { path: string; message: string }[] {
  return Array.from(issues, ({ path = [], message }) => ({
    path: Array.from(path, (step) => `/${String(typeof step === 'object' ? step.key : step)}`).join(
      '',
    ),
    message,
  }));
}

function isStandard(schema: unknown): schema is StandardSchema {
  return (
    Object(schema) === schema && '~standard' in (schema as object) && !isConverted(schema as object)
  );
}

/** `z.toJSONSchema()` gives JSON Schema with a hidden `~standard`; it is taken as written. */
function isConverted(schema: object): boolean {
  return '$schema' in schema;
}

function toJsonSchema(schema: StandardSchema, side: Side): JsonObject {
  const target = 'draft-2020-12';
  const { vendor, jsonSchema } = schema['~standard'] as { vendor: string; jsonSchema?: Converters };
  // What JSON Schema cannot say is left open there; the library's own check still runs.
  const lenient = {
    unrepresentable: 'any',
    errorMode: 'ignore',
    fallback: ({ base }: JsonObject) => base,
  };
  if (jsonSchema) return jsonSchema[side]({ target, libraryOptions: lenient });
  if ('_zod' in schema) {
    return converter('zod/v4/core').toJSONSchema(schema, { ...lenient, target, io: side });
  }
  if (vendor === 'valibot') {
    return converter('@valibot/to-json-schema').toJsonSchema(schema, {
      ...lenient,
      target,
      typeMode: side,
    });
  }
  const advice = vendor === 'zod' ? 'use zod 4' : 'use a version with Standard JSON Schema';
  throw new TypeError(`this ${vendor} schema cannot describe itself to clients: ${advice}`);
}

function converter(name: string): Untyped {
  try {
    return require(name);
  } catch (cause) {
    throw new TypeError(`install ${name}, which describes this schema to clients`, { cause });
  }
}

function readShape(shape: Shape, side: Side): ReadSchema {
  const fields = Object.entries(shape);
  const properties = fields.map(([name, field]) => [name, nested(toJsonSchema(field, side), name)]);
  const isOptional = (field: StandardSchema): boolean => {
    const checked = field['~standard'].validate(undefined);
    return !(checked instanceof Promise) && !checked.issues;
  };
  const required = fields.filter(([, field]) => !isOptional(field)).map(([name]) => name);

  const validate = async (given: unknown): Promise<Checked<JsonObject>> => {
    const value: JsonObject = {};
    const issues: Issue[] = [];
    for (const [name, field] of fields) {
      const checked = await field['~standard'].validate((given as JsonObject)[name]);
      if (checked.issues) {
        for (const { message, path = [] } of checked.issues)
          issues.push({ message, path: [name, ...path] });
      } else if (checked.value !== undefined) {
        value[name] = checked.value;
      }
    }
    return issues.length > 0 ? { issues } : { value };
  };
  return {
    json: { type: 'object', properties: Object.fromEntries(properties), required },
    validate,
  };
}

/** A field's schema, with its references made to work from inside the object's. */
function nested({ $schema, ...schema }: JsonObject, name: string): JsonObject {
  const rebase = (key: string, value: unknown): unknown =>
    key === '$ref' && typeof value === 'string'
      ? value.replace(/^#/, () => `#/properties/${name}`)
      : value;
  return JSON.parse(JSON.stringify(schema, rebase));
}
