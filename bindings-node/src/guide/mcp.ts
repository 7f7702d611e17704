/** The official SDK's `McpServer`, as calls to an `MCPServer`. */

import type { Bridge } from '../bridge.js';
import { attach, isTransport } from '../client/transport.js';
import type { AnyTransport } from '../client/types.js';
import { decodeRaw } from '../native.js';
import type { Middleware, ServerOptions } from '../options.js';
import type { Implementation, JsonObject, ToolAnnotations } from '../protocol.js';
import type { Schema, Shape } from '../schema.js';
import { MCPServer } from '../server.js';
import { readPositional } from './arguments.js';
import type {
  Entry,
  PromptCallback,
  PromptConfig,
  PromptParts,
  ReadResourceCallback,
  ReadResourceTemplateCallback,
  ResourceMetadata,
  ResourceParts,
  ResourceTemplate,
  TemplateParts,
  ToolCallback,
  ToolConfig,
  ToolParts,
} from './entries.js';
import { promptEntry, resourceEntry, templateEntry, toolEntry } from './entries.js';
import { ServerTransport } from './server-transport.js';

export type { Transport } from '../client/types.js';
export type { JSONRPCMessage } from '../protocol.js';
export type {
  PromptCallback,
  ReadResourceCallback,
  ReadResourceTemplateCallback,
  ResourceMetadata,
  ToolCallback,
} from './entries.js';
export { ResourceTemplate } from './entries.js';

export interface McpServerOptions extends Omit<ServerOptions, 'transport'> {
  /** Only `extensions` is read. The rest follows from what is registered. */
  capabilities?: JsonObject;
}

/** Something that was registered. Clients are told of each change. */
export interface Registered<Parts> {
  readonly enabled: boolean;
  enable(): void;
  disable(): void;
  remove(): void;
  /** Replaces the parts that are given. If they are refused, it throws and the old ones stand. */
  update(changes: Partial<Parts> & { enabled?: boolean }): void;
}

export type RegisteredTool = Registered<ToolParts>;
export type RegisteredPrompt = Registered<PromptParts>;
export type RegisteredResource = Registered<ResourceParts>;
export type RegisteredResourceTemplate = Registered<TemplateParts>;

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

  tool(name: string, callback: ToolCallback): RegisteredTool;
  tool(name: string, description: string, callback: ToolCallback): RegisteredTool;
  tool<Input extends Shape>(
    name: string,
    input: Input,
    callback: ToolCallback<Input>,
  ): RegisteredTool;
  tool(name: string, annotations: ToolAnnotations, callback: ToolCallback): RegisteredTool;
  tool<Input extends Shape>(
    name: string,
    description: string,
    input: Input,
    callback: ToolCallback<Input>,
  ): RegisteredTool;
  tool(
    name: string,
    description: string,
    annotations: ToolAnnotations,
    callback: ToolCallback,
  ): RegisteredTool;
  tool<Input extends Shape>(
    name: string,
    input: Input,
    annotations: ToolAnnotations,
    callback: ToolCallback<Input>,
  ): RegisteredTool;
  tool<Input extends Shape>(
    name: string,
    description: string,
    input: Input,
    annotations: ToolAnnotations,
    callback: ToolCallback<Input>,
  ): RegisteredTool;
  tool(name: string, ...rest: unknown[]): RegisteredTool {
    const { schema, ...config } = readPositional(rest.slice(0, -1));
    return this.registerTool(name, { ...config, inputSchema: schema }, rest.at(-1) as never);
  }

  registerTool<Input extends Schema | undefined = undefined>(
    name: string,
    config: ToolConfig<Input>,
    callback: ToolCallback<Input>,
  ): RegisteredTool {
    const { inputSchema: paramsSchema, ...rest } = config;
    return this.#register<ToolParts>({ ...rest, name, paramsSchema, callback }, toolEntry);
  }

  prompt(name: string, callback: PromptCallback): RegisteredPrompt;
  prompt(name: string, description: string, callback: PromptCallback): RegisteredPrompt;
  prompt<Input extends Shape>(
    name: string,
    args: Input,
    callback: PromptCallback<Input>,
  ): RegisteredPrompt;
  prompt<Input extends Shape>(
    name: string,
    description: string,
    args: Input,
    callback: PromptCallback<Input>,
  ): RegisteredPrompt;
  prompt(name: string, ...rest: unknown[]): RegisteredPrompt {
    const { description, schema } = readPositional(rest.slice(0, -1));
    return this.registerPrompt(name, { description, argsSchema: schema }, rest.at(-1) as never);
  }

  registerPrompt<Input extends Schema | undefined = undefined>(
    name: string,
    config: PromptConfig<Input>,
    callback: PromptCallback<Input>,
  ): RegisteredPrompt {
    return this.#register<PromptParts>({ ...config, name, callback }, promptEntry);
  }

  resource(name: string, uri: string, read: ReadResourceCallback): RegisteredResource;
  resource(
    name: string,
    uri: string,
    metadata: ResourceMetadata,
    read: ReadResourceCallback,
  ): RegisteredResource;
  resource(
    name: string,
    template: ResourceTemplate,
    read: ReadResourceTemplateCallback,
  ): RegisteredResourceTemplate;
  resource(
    name: string,
    template: ResourceTemplate,
    metadata: ResourceMetadata,
    read: ReadResourceTemplateCallback,
  ): RegisteredResourceTemplate;
  resource(
    name: string,
    address: string | ResourceTemplate,
    ...rest: unknown[]
  ): RegisteredResource | RegisteredResourceTemplate {
    const metadata = rest.length > 1 ? (rest[0] as ResourceMetadata) : {};
    return this.registerResource(name, address as string, metadata, rest.at(-1) as never);
  }

  registerResource(
    name: string,
    uri: string,
    metadata: ResourceMetadata,
    read: ReadResourceCallback,
  ): RegisteredResource;
  registerResource(
    name: string,
    template: ResourceTemplate,
    metadata: ResourceMetadata,
    read: ReadResourceTemplateCallback,
  ): RegisteredResourceTemplate;
  registerResource(
    name: string,
    address: string | ResourceTemplate,
    metadata: ResourceMetadata,
    read: ReadResourceCallback | ReadResourceTemplateCallback,
  ): RegisteredResource | RegisteredResourceTemplate {
    const parts = { name, metadata, callback: read as never };
    return typeof address === 'string'
      ? this.#register<ResourceParts>({ ...parts, uri: address }, resourceEntry)
      : this.#register<TemplateParts>({ ...parts, template: address }, templateEntry);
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

  #register<Parts extends object>(
    first: Parts,
    entryOf: (parts: Parts) => Entry,
  ): Registered<Parts> {
    let parts = first;
    let live: Entry | undefined;
    const show = (entry: Entry | undefined): void => {
      if (live && this.#entries.delete(live)) live.remove(this.server);
      live = undefined;
      if (!entry) return;
      entry.add(this.server);
      if (entry.list) this.#startListingTemplates();
      this.#entries.add(entry);
      live = entry;
    };
    const update: Registered<Parts>['update'] = ({ enabled = Boolean(live), ...changes }) => {
      const given = Object.entries(changes).filter(([, value]) => value !== undefined);
      if (given.length === 0 && enabled === Boolean(live)) return;
      const [before, changed] = [live, { ...parts, ...Object.fromEntries(given) }];
      const entry = entryOf(changed);
      try {
        show(enabled ? entry : undefined);
      } catch (error) {
        show(before);
        throw error;
      }
      parts = changed;
    };
    const setEnabled = (enabled: boolean) => () => update({ enabled } as never);
    show(entryOf(parts));
    return {
      get enabled() {
        return Boolean(live);
      },
      enable: setEnabled(true),
      disable: setEnabled(false),
      remove: setEnabled(false),
      update,
    };
  }
}
