/** The official SDK's `McpServer`, as calls to an `MCPServer`. */

import type { Bridge } from '../bridge.js';
import { attach, isTransport } from '../client/transport.js';
import type { AnyTransport, ListedResource } from '../client/types.js';
import type { Context } from '../context.js';
import type { Completer, ResourceDefinition, ToolDefinition } from '../definitions.js';
import { decodeRaw } from '../native.js';
import type { Middleware, ServerOptions } from '../options.js';
import type { GetPromptResult, Implementation, JsonObject, ToolAnnotations } from '../protocol.js';
import type { Infer, Schema, Shape, Untyped } from '../schema.js';
import { MCPServer } from '../server.js';
import { readPositional } from './arguments.js';
import { ServerTransport } from './server-transport.js';

export type { Transport } from '../client/types.js';
export type { JSONRPCMessage } from '../protocol.js';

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

type ToolConfig<Input> = Omit<ToolDefinition, 'name' | 'handler' | 'inputSchema'> & {
  inputSchema?: Input;
};
type PromptConfig<Input> = { title?: string; description?: string; argsSchema?: Input };

export interface McpServerOptions extends Omit<ServerOptions, 'transport'> {
  /** Only `extensions` is read. The rest follows from what is registered. */
  capabilities?: JsonObject;
}

/** Something that was registered. Clients are told of each change. */
export interface Registered {
  readonly enabled: boolean;
  enable(): void;
  disable(): void;
  remove(): void;
}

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

interface Entry {
  add(server: MCPServer): unknown;
  remove(server: MCPServer): unknown;
  list?: (ctx: Context) => Promise<ListedResource[]>;
}

export class McpServer {
  /** The server underneath, for all that this class does not offer. */
  readonly server: MCPServer;
  readonly #entries = new Set<Entry>();
  readonly #closings = new Set<Promise<void>>();

  #listsTemplates = false;

  constructor(info: Implementation, { capabilities, ...options }: McpServerOptions = {}) {
    const extensions = capabilities?.extensions as ServerOptions['extensions'];
    this.server = new MCPServer({ ...info, extensions, ...options, transport: 'stdio' });
  }

  /** @internal */
  get bridge(): Bridge {
    return this.server.bridge;
  }

  /** Serves one more client. A server can have any number at once. */
  async connect(transport: ServerTransport | AnyTransport): Promise<void> {
    if (transport instanceof ServerTransport) return transport.serve(this.server);
    if (!isTransport(transport)) throw new TypeError('A transport needs start, send and close');
    const { bridge } = this;
    const io = bridge.engine.openStream();
    const close = (): void => {
      const closing = attached.close().finally(() => this.#closings.delete(closing));
      this.#closings.add(closing);
    };
    const attached = attach(transport, {
      line: (bytes) => bridge.engine.receive(io, bytes),
      end() {
        bridge.disconnect(io);
        close();
      },
      error: (error) => console.error('MCP transport:', error),
    });
    bridge.connect(io, {
      write: (bytes) => attached.write(decodeRaw(bytes)),
      end: close,
      abort: close,
    });
    await attached.started;
  }

  /** Lets running calls finish, then closes every transport. */
  async close(): Promise<void> {
    await this.server.stop();
    await Promise.all(this.#closings);
  }

  tool(name: string, callback: ToolCallback): Registered;
  tool(name: string, description: string, callback: ToolCallback): Registered;
  tool<Input extends Shape>(name: string, input: Input, callback: ToolCallback<Input>): Registered;
  tool(name: string, annotations: ToolAnnotations, callback: ToolCallback): Registered;
  tool<Input extends Shape>(
    name: string,
    description: string,
    input: Input,
    callback: ToolCallback<Input>,
  ): Registered;
  tool(
    name: string,
    description: string,
    annotations: ToolAnnotations,
    callback: ToolCallback,
  ): Registered;
  tool<Input extends Shape>(
    name: string,
    input: Input,
    annotations: ToolAnnotations,
    callback: ToolCallback<Input>,
  ): Registered;
  tool<Input extends Shape>(
    name: string,
    description: string,
    input: Input,
    annotations: ToolAnnotations,
    callback: ToolCallback<Input>,
  ): Registered;
  tool(name: string, ...rest: unknown[]): Registered {
    const { schema, ...config } = readPositional(rest.slice(0, -1));
    return this.registerTool(name, { ...config, inputSchema: schema }, rest.at(-1) as never);
  }

  registerTool<Input extends Schema | undefined = undefined>(
    name: string,
    config: ToolConfig<Input>,
    callback: ToolCallback<Input>,
  ): Registered {
    const tool = { ...config, name, ...takingArguments(config.inputSchema, callback) };
    return this.#register({
      add: (server) => server.addTool(tool),
      remove: (server) => server.removeTool(name),
    });
  }

  prompt(name: string, callback: PromptCallback): Registered;
  prompt(name: string, description: string, callback: PromptCallback): Registered;
  prompt<Input extends Shape>(
    name: string,
    args: Input,
    callback: PromptCallback<Input>,
  ): Registered;
  prompt<Input extends Shape>(
    name: string,
    description: string,
    args: Input,
    callback: PromptCallback<Input>,
  ): Registered;
  prompt(name: string, ...rest: unknown[]): Registered {
    const { description, schema } = readPositional(rest.slice(0, -1));
    return this.registerPrompt(name, { description, argsSchema: schema }, rest.at(-1) as never);
  }

  registerPrompt<Input extends Schema | undefined = undefined>(
    name: string,
    { argsSchema, ...config }: PromptConfig<Input>,
    callback: PromptCallback<Input>,
  ): Registered {
    const prompt = { ...config, name, ...takingArguments(argsSchema, callback) };
    return this.#register({
      add: (server) => server.addPrompt(prompt),
      remove: (server) => server.removePrompt(name),
    });
  }

  resource(name: string, uri: string, read: ReadResourceCallback): Registered;
  resource(
    name: string,
    uri: string,
    metadata: ResourceMetadata,
    read: ReadResourceCallback,
  ): Registered;
  resource(
    name: string,
    template: ResourceTemplate,
    read: ReadResourceTemplateCallback,
  ): Registered;
  resource(
    name: string,
    template: ResourceTemplate,
    metadata: ResourceMetadata,
    read: ReadResourceTemplateCallback,
  ): Registered;
  resource(name: string, address: string | ResourceTemplate, ...rest: unknown[]): Registered {
    const metadata = rest.length > 1 ? (rest[0] as ResourceMetadata) : {};
    return this.registerResource(name, address as string, metadata, rest.at(-1) as never);
  }

  registerResource(
    name: string,
    uri: string,
    metadata: ResourceMetadata,
    read: ReadResourceCallback,
  ): Registered;
  registerResource(
    name: string,
    template: ResourceTemplate,
    metadata: ResourceMetadata,
    read: ReadResourceTemplateCallback,
  ): Registered;
  registerResource(
    name: string,
    address: string | ResourceTemplate,
    metadata: ResourceMetadata,
    read: ReadResourceCallback | ReadResourceTemplateCallback,
  ): Registered {
    checkCallback(read);
    if (typeof address !== 'string') {
      return this.#registerTemplate(name, address, metadata, read as ReadResourceTemplateCallback);
    }
    const handler = (_: unknown, ctx: Context): unknown =>
      (read as ReadResourceCallback)(new URL(address), ctx);
    return this.#register({
      add: (server) => server.addResource({ ...metadata, name, uri: address, handler }),
      remove: (server) => server.removeResource(address),
    });
  }

  #registerTemplate(
    name: string,
    { uriTemplate, callbacks: { list, complete = {} } }: ResourceTemplate,
    metadata: ResourceMetadata,
    read: ReadResourceTemplateCallback,
  ): Registered {
    const completers = Object.entries(complete).map(([variable, suggest]): [string, Completer] => [
      variable,
      (value, others) => suggest(value, { arguments: others }),
    ]);
    const template = {
      ...metadata,
      name,
      uriTemplate,
      complete: Object.fromEntries(completers),
      handler: (variables: Untyped, ctx: Context) => read(new URL(ctx.params.uri), variables, ctx),
    };
    const { title, description, mimeType } = metadata;
    if (list) this.#startListingTemplates();
    return this.#register({
      add: (server) => server.addResourceTemplate(template),
      remove: (server) => server.removeResourceTemplate(uriTemplate),
      list:
        list &&
        (async (ctx) =>
          (await list(ctx)).resources.map((found) => ({ title, description, mimeType, ...found }))),
    });
  }

  /** This takes middleware, which slows every request, so it waits until it is needed. */
  #startListingTemplates(): void {
    if (this.#listsTemplates) return;
    const addListed: Middleware = async (ctx, next) => {
      const page = await next();
      if (ctx.method !== 'resources/list' || page.nextCursor !== undefined) return undefined;
      const listed = await Promise.all(Array.from(this.#entries, ({ list }) => list?.(ctx) ?? []));
      return { ...page, resources: [page.resources, ...listed].flat() };
    };
    this.server.use(addListed);
    this.#listsTemplates = true;
  }

  #register(entry: Entry): Registered {
    const entries = this.#entries;
    const enable = (): void => {
      if (!entries.has(entry)) entry.add(this.server);
      entries.add(entry);
    };
    const disable = (): void => {
      if (entries.delete(entry)) entry.remove(this.server);
    };
    enable();
    return {
      get enabled() {
        return entries.has(entry);
      },
      enable,
      disable,
      remove: disable,
    };
  }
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
