/** Turns what `McpServer` is given into the definitions of an `MCPServer`. */

import type { ListedResource } from '../client/types.js';
import type { Context } from '../context.js';
import type { Completer, ResourceDefinition, ToolDefinition } from '../definitions.js';
import type { GetPromptResult } from '../protocol.js';
import type { Infer, Schema, Untyped } from '../schema.js';
import type { MCPServer } from '../server.js';

type Awaitable<Value> = Value | Promise<Value>;

/** With no schema, the context is the only argument. */
type Callback<Input, Result> = [Input] extends [undefined]
  ? (ctx: Context) => Awaitable<Result>
  : (args: Infer<Input>, ctx: Context) => Awaitable<Result>;

export type ToolCallback<Input = undefined> = Callback<Input, unknown>;
export type PromptCallback<Input = undefined> = Callback<Input, GetPromptResult | string>;
export type ReadResourceCallback = (uri: URL, ctx: Context) => unknown;
export type ReadResourceTemplateCallback = (
  uri: URL,
  variables: Record<string, string | string[]>,
  ctx: Context,
) => unknown;
export type ResourceMetadata = Omit<ResourceDefinition, 'uri' | 'name' | 'handler'>;

export type ToolConfig<Input> = Omit<ToolDefinition, 'name' | 'handler' | 'inputSchema'> & {
  inputSchema?: Input;
};
export type PromptConfig<Input> = { title?: string; description?: string; argsSchema?: Input };

export class ResourceTemplate {
  constructor(
    readonly uriTemplate: string,
    readonly callbacks: {
      /** Gives resources that match, for `resources/list`. */
      list?: ((ctx: Context) => Awaitable<{ resources: ListedResource[] }>) | undefined;
      complete?: Record<
        string,
        (value: string, context: { arguments: Record<string, string> }) => Awaitable<string[]>
      >;
    } = {},
  ) {}
}

/** The parts of each kind, under the names that its `update` takes. */
export interface ToolParts extends Omit<ToolConfig<never>, 'inputSchema'> {
  name: string;
  paramsSchema?: Schema;
  callback(...args: never[]): unknown;
}

export interface PromptParts extends PromptConfig<Schema> {
  name: string;
  callback(...args: never[]): unknown;
}

interface ReadableParts {
  name: string;
  title?: string;
  metadata: ResourceMetadata;
}

export interface ResourceParts extends ReadableParts {
  uri: string;
  callback: ReadResourceCallback;
}

export interface TemplateParts extends ReadableParts {
  template: ResourceTemplate;
  callback: ReadResourceTemplateCallback;
}

/** @internal */
export interface Entry {
  add(server: MCPServer): unknown;
  remove(server: MCPServer): unknown;
  list?: (ctx: Context) => Promise<ListedResource[]>;
}

/** @internal */
export function toolEntry({ paramsSchema, callback, ...config }: ToolParts): Entry {
  const tool = { ...config, ...takingArguments(paramsSchema, callback) };
  return {
    add: (server) => server.addTool(tool),
    remove: (server) => server.removeTool(tool.name),
  };
}

/** @internal */
export function promptEntry({ argsSchema, callback, ...config }: PromptParts): Entry {
  const prompt = { ...config, ...takingArguments(argsSchema, callback) };
  return {
    add: (server) => server.addPrompt(prompt),
    remove: (server) => server.removePrompt(prompt.name),
  };
}

/** @internal */
export function resourceEntry({ metadata, callback, ...rest }: ResourceParts): Entry {
  checkCallback(callback);
  const handler = (_: unknown, ctx: Context): unknown => callback(new URL(rest.uri), ctx);
  return {
    add: (server) => server.addResource({ ...metadata, ...rest, handler }),
    remove: (server) => server.removeResource(rest.uri),
  };
}

/** @internal */
export function templateEntry({ template, metadata, callback, ...rest }: TemplateParts): Entry {
  checkCallback(callback);
  const { list, complete = {} } = template.callbacks;
  const completers = Object.entries(complete).map(([variable, suggest]): [string, Completer] => [
    variable,
    (value, others) => suggest(value, { arguments: others }),
  ]);
  const definition = {
    ...metadata,
    ...rest,
    uriTemplate: template.uriTemplate,
    complete: Object.fromEntries(completers),
    handler: (variables: Untyped, ctx: Context) =>
      callback(new URL(ctx.params.uri), variables, ctx),
  };
  const { title, description, mimeType } = definition;
  return {
    add: (server) => server.addResourceTemplate(definition),
    remove: (server) => server.removeResourceTemplate(template.uriTemplate),
    list:
      list &&
      (async (ctx) =>
        (await list(ctx)).resources.map((found) => ({ title, description, mimeType, ...found }))),
  };
}

function checkCallback(callback: unknown): void {
  if (typeof callback !== 'function') throw new TypeError('The last argument must be a function');
}

/** A definition's schema and handler. An empty shape has no fields, but its callback takes `{}`. */
function takingArguments(
  schema: Schema | undefined,
  callback: (...args: never[]) => unknown,
): { inputSchema?: Schema; handler(args: Untyped, ctx: Context): never } {
  checkCallback(callback);
  const call = callback as (...args: unknown[]) => never;
  if (!schema) return { handler: (_, ctx) => call(ctx) };
  const isEmpty = !('~standard' in schema) && Object.keys(schema).length === 0;
  return { inputSchema: isEmpty ? undefined : schema, handler: (args, ctx) => call(args, ctx) };
}
