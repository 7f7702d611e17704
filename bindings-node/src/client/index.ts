/** The client's methods. All that does the work is loaded when one connects. */

import type {
  CallToolResult,
  GetPromptResult,
  Implementation,
  JsonObject,
  LogLevel,
  ReadResourceResult,
} from '../protocol.js';
import type { StandardSchema } from '../schema.js';
import type { Connection } from './connection.js';
import type {
  ClientOptions,
  CompleteParams,
  CompleteResult,
  ListedPrompt,
  ListedResource,
  ListedResourceTemplate,
  ListedTool,
  RequestOptions,
  ServerDescription,
  Target,
} from './types.js';

export { ClientError } from './error.js';
export type { Transport } from './types.js';

type Named<Arguments> = { name: string; arguments?: Arguments; _meta?: JsonObject };
type ListParams = { cursor?: string; _meta?: JsonObject };
/** Every page has been fetched, so there is never a `nextCursor`. */
type List<Members> = Promise<Members & { nextCursor?: undefined }>;
type Resource = string | { uri: string; _meta?: JsonObject };

/** A client of any MCP server, in any revision: in memory, as a child process or over HTTP. */
export class Client {
  /** Called when the connection has ended, for whatever reason. */
  onclose?: () => void;
  /** In place of the `onError` option. */
  onerror?: (error: Error) => void;
  readonly #options: ClientOptions;
  #connection: Connection | undefined;

  constructor(info?: Implementation, options: ClientOptions = {}) {
    this.#options = { name: info?.name, version: info?.version, ...options };
  }

  /** Resolves to a client that has finished its handshake. */
  static async connect(target: Target, options?: ClientOptions): Promise<Client> {
    const client = new Client(undefined, options);
    await client.connect(target);
    return client;
  }

  async connect(target: Target, options?: ClientOptions): Promise<void> {
    if (this.#connection?.isOpen) throw new Error('The client is already connected');
    const { Connection } = require('./connection.js') as typeof import('./connection.js');
    this.#connection = new Connection(target, { ...this.#options, ...options }, this);
    await this.#connection.opened;
  }

  /** Fails open requests, ends the session, and resolves once a child process has gone. */
  async close(): Promise<void> {
    await this.#connection?.close();
  }

  /** What the server said of itself, with the revision and transport in use. */
  get server(): ServerDescription {
    const server = this.#connection?.server;
    if (!server) throw new Error('The client is not connected');
    return server;
  }

  get protocolVersion(): string {
    return this.server.protocolVersion;
  }

  getServerVersion(): Implementation | undefined {
    return this.#connection?.server?.serverInfo;
  }

  getServerCapabilities(): ServerDescription['capabilities'] | undefined {
    return this.#connection?.server?.capabilities;
  }

  getInstructions(): string | undefined {
    return this.#connection?.server?.instructions;
  }

  listTools(params?: ListParams, options?: RequestOptions): List<{ tools: ListedTool[] }> {
    return this.#send('tools/list', params, options, true);
  }

  listPrompts(params?: ListParams, options?: RequestOptions): List<{ prompts: ListedPrompt[] }> {
    return this.#send('prompts/list', params, options, true);
  }

  listResources(
    params?: ListParams,
    options?: RequestOptions,
  ): List<{ resources: ListedResource[] }> {
    return this.#send('resources/list', params, options, true);
  }

  listResourceTemplates(
    params?: ListParams,
    options?: RequestOptions,
  ): List<{ resourceTemplates: ListedResourceTemplate[] }> {
    return this.#send('resources/templates/list', params, options, true);
  }

  /** A tool's own failure is a result with `isError`, not a rejection. */
  callTool(name: string, args?: JsonObject, options?: RequestOptions): Promise<CallToolResult>;
  callTool(params: Named<JsonObject>, ...rest: Trailing): Promise<CallToolResult>;
  callTool(first: string | object, second?: object, third?: RequestOptions): Promise<unknown> {
    return this.#send('tools/call', ...named(first, second, third));
  }

  /** Follows a task that another client began, by the id that its `onTask` was given. */
  taskResult(taskId: string, options?: RequestOptions): Promise<CallToolResult> {
    return this.#send('tasks/result', { taskId }, options);
  }

  getPrompt(
    name: string,
    args?: Record<string, string>,
    options?: RequestOptions,
  ): Promise<GetPromptResult>;
  getPrompt(params: Named<Record<string, string>>, ...rest: Trailing): Promise<GetPromptResult>;
  getPrompt(first: string | object, second?: object, third?: RequestOptions): Promise<unknown> {
    return this.#send('prompts/get', ...named(first, second, third));
  }

  readResource(resource: Resource, options?: RequestOptions): Promise<ReadResourceResult> {
    return this.#send('resources/read', located(resource), options);
  }

  /** Once this resolves, the resource's updates reach `onResourceUpdated`. */
  subscribeResource(resource: Resource, options?: RequestOptions): Promise<JsonObject> {
    return this.#send('resources/subscribe', located(resource), options);
  }

  unsubscribeResource(resource: Resource, options?: RequestOptions): Promise<JsonObject> {
    return this.#send('resources/unsubscribe', located(resource), options);
  }

  complete(params: CompleteParams, options?: RequestOptions): Promise<CompleteResult> {
    return this.#send('completion/complete', params, options);
  }

  setLoggingLevel(level: LogLevel, options?: RequestOptions): Promise<JsonObject> {
    return this.#send('logging/setLevel', { level }, options);
  }

  ping(options?: RequestOptions): Promise<JsonObject> {
    return this.#send('ping', {}, options);
  }

  /** Sends any request. For a list it gives one page. */
  request<Result = JsonObject>(
    method: string,
    params?: JsonObject,
    options?: RequestOptions,
  ): Promise<Result>;
  request<Result = JsonObject>(request: Message, ...rest: Trailing): Promise<Result>;
  request(first: string | Message, second?: object, third?: RequestOptions): Promise<unknown> {
    return typeof first === 'string'
      ? this.#send(first, second, third)
      : this.#send(first.method, first.params, trailingOptions(second, third));
  }

  async notification({ method, params }: Message): Promise<void> {
    this.#connected().notify(method, params ?? {});
  }

  async #send<Result>(
    method: string,
    params: object = {},
    options: RequestOptions = {},
    allPages = false,
  ): Promise<Result> {
    return this.#connected().request(method, params, options, allPages) as Promise<Result>;
  }

  #connected(): Connection {
    if (!this.#connection) throw new Error('The client is not connected');
    return this.#connection;
  }
}

type Message = { method: string; params?: JsonObject };

/** Version 1 of the official SDK takes a result schema before the options. It is not used. */
type Trailing =
  [options?: RequestOptions] | [resultSchema: StandardSchema | undefined, options?: RequestOptions];

function trailingOptions(second?: object, third?: RequestOptions): RequestOptions | undefined {
  return third ?? (second && '~standard' in second ? undefined : second);
}

function named(
  first: string | object,
  second?: object,
  third?: RequestOptions,
): [params: object, options?: RequestOptions] {
  if (typeof first === 'string') return [{ name: first, arguments: second ?? {} }, third];
  return [first, trailingOptions(second, third)];
}

function located(resource: Resource): object {
  return typeof resource === 'string' ? { uri: resource } : resource;
}
