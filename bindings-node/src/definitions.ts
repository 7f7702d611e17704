/** Tools, resources, prompts and custom methods, and how one is handed to the engine. */

import type { Context } from './context.js';
import { asError } from './errors.js';
import type { CacheOptions } from './options.js';
import { toCheckedJson } from './options.js';
import type {
  Annotations,
  CallToolResult,
  GetPromptResult,
  Icon,
  JsonObject,
  ToolAnnotations,
} from './protocol.js';
import type { InputRequired } from './questions.js';
import type { Infer, ReadSchema, Schema, StandardSchema, Untyped } from './schema.js';
import { readSchema } from './schema.js';

type Returned<Value> = Value | InputRequired | Promise<Value | InputRequired>;

interface Described {
  title?: string;
  description?: string;
  icons?: Icon[];
  _meta?: JsonObject;
  /** How long the handler may run. Time spent waiting for an answer does not count. */
  timeoutMs?: number;
}

/** Suggests values for one argument. `others` holds those that the user has already filled in. */
export type Completer = (
  prefix: string,
  others: Record<string, string>,
  ctx: Context,
) => readonly string[] | Promise<readonly string[]>;

type ToolResult<Output> = Output extends StandardSchema ? Infer<Output> | CallToolResult : unknown;

export interface ToolDefinition<Input extends Schema = Schema, Output extends Schema = Schema>
  extends Described {
  name: string;
  inputSchema?: Input;
  outputSchema?: Output;
  annotations?: ToolAnnotations;
  /** What a token or a custom principal must have to call it. */
  scopes?: string[];
  /** Runs as a task for clients that have the Tasks extension. `'required'` refuses the others. */
  task?: boolean | 'required';
  /** Gives a full result, a string, nothing, or any other JSON value as structured content. */
  handler(args: Arguments<Input>, ctx: Context): Returned<ToolResult<Output>>;
}

/** With no schema to infer from, `Input` is the whole union. */
type Arguments<Input> = Schema extends Input ? Untyped : Infer<Input>;

interface ResourceMembers extends Described {
  name?: string;
  mimeType?: string;
  annotations?: Annotations;
  cache?: CacheOptions;
}

export interface ResourceDefinition extends ResourceMembers {
  uri: string;
  size?: number;
  /** Gives a full result, a string, bytes or another JSON value. Nothing means "not found". */
  handler(variables: Record<string, never>, ctx: Context): unknown;
}

export interface ResourceTemplateDefinition extends ResourceMembers {
  uriTemplate: string;
  complete?: Record<string, Completer>;
  /** Accept variables that hold a `..` segment or an absolute path. */
  allowTraversal?: boolean;
  /** As a resource's. A variable is a decoded string, or an array of them for `{name*}`. */
  handler(variables: Untyped, ctx: Context): unknown;
}

export interface PromptDefinition<Input extends Schema = Schema> extends Described {
  name: string;
  arguments?: { name: string; title?: string; description?: string; required?: boolean }[];
  /** Instead of `arguments`. */
  inputSchema?: Input;
  complete?: Record<string, Completer>;
  handler(args: Arguments<Input>, ctx: Context): Returned<string | GetPromptResult>;
}

export interface MethodDefinition<Input extends Schema = Schema> {
  name: string;
  inputSchema?: Input;
  timeoutMs?: number;
  /** Gives an object, or nothing. */
  handler(params: Arguments<Input>, ctx: Context): unknown;
}

/** @internal The part of a definition that stays in JavaScript. */
export interface Handler {
  run(args: Untyped, ctx: Context): unknown;
  validate?: ReadSchema['validate'];
  complete?: Record<string, Completer>;
}

/** @internal */
export interface AnyDefinition {
  name?: string;
  uri?: string;
  uriTemplate?: string;
  inputSchema?: Schema;
  outputSchema?: Schema;
  complete?: Record<string, Completer>;
  handler(args: never, ctx: Context): unknown;
}

/** @internal Splits definitions into the engine's JSON and the functions. */
export class Preparer {
  /** A schema that definitions share is read once, so none may change while this is in use. */
  readonly #read = { input: new Map<Schema, Written>(), output: new Map<Schema, Written>() };

  prepare(definition: AnyDefinition): [json: string, handler: Handler] {
    const { handler, complete, inputSchema, outputSchema, ...rest } = definition;
    try {
      if (typeof handler !== 'function') throw new TypeError('handler must be a function');
      const input = inputSchema && this.#write(inputSchema, 'input');
      const output = outputSchema && this.#write(outputSchema, 'output');
      const members: JsonObject = rest;
      members.complete = complete && Object.keys(complete);
      members.generated = [
        input?.validate && 'inputSchema',
        output?.validate && 'outputSchema',
      ].filter(Boolean);
      return [
        `{${input?.member ?? ''}${output?.member ?? ''}${toCheckedJson(members).slice(1)}`,
        { run: handler.bind(definition) as Handler['run'], validate: input?.validate, complete },
      ];
    } catch (cause) {
      const key = rest.uriTemplate ?? rest.uri ?? rest.name;
      throw new TypeError(`${JSON.stringify(key)}: ${asError(cause).message}`, { cause });
    }
  }

  #write(schema: Schema, side: 'input' | 'output'): Written {
    let written = this.#read[side].get(schema);
    if (!written) {
      const { json, validate } = readSchema(schema, side);
      const member = toCheckedJson({ [`${side}Schema`]: json }).slice(1, -1);
      written = { member: member && `${member},`, validate };
      this.#read[side].set(schema, written);
    }
    return written;
  }
}

interface Written {
  /** The schema's key and JSON, and a comma. */
  member: string;
  validate: ReadSchema['validate'];
}
