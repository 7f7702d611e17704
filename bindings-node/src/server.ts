import { Bridge } from './bridge.js';
import { Calls } from './calls.js';
import type {
  AnyDefinition,
  MethodDefinition,
  PromptDefinition,
  ResourceDefinition,
  ResourceTemplateDefinition,
  ToolDefinition,
} from './definitions.js';
import { Preparer } from './definitions.js';
import { asError } from './errors.js';
import { Hooks, printLog } from './hooks.js';
import { fetchKeys } from './keys.js';
import type { EngineEvent, Settings } from './native.js';
import { addon, decodeRaw, EventType, Kind } from './native.js';
import type {
  AuthHandler,
  AuthOptions,
  AuthRequest,
  AuthSchemes,
  AuthType,
  Metrics,
  Middleware,
  ServerOptions,
} from './options.js';
import { flatten, toCheckedJson } from './options.js';
import type { JSONRPCMessage, JsonObject } from './protocol.js';
import { PROCEEDING } from './run.js';
import type { Schema } from './schema.js';
import { stopOnSignal } from './signals.js';
import type { Serving } from './transports/index.js';
import { serve } from './transports/index.js';
import type { FetchHandler, NodeHandler } from './transports/mount.js';

/** A server for every revision, on the transport that its options name. */
export class MCPServer {
  /** @internal */
  readonly bridge: Bridge;
  readonly #settings: Settings;
  readonly #calls: Calls;
  readonly #hooks: Hooks;
  #authHandler: AuthHandler | undefined;
  #lastHandler = 0;
  #serving: Promise<Serving> | undefined;
  #stopping: Promise<void> | undefined;
  #url: string | undefined;

  constructor(options: ServerOptions = {}) {
    const { tools, resources, resourceTemplates, prompts, methods, ...rest } = flatten(options);
    const { middleware, onConnect, onDisconnect, onError, ...engineOptions } = rest;

    const [auth, authHandler] = splitAuth(engineOptions.auth);
    const engine = new addon.Engine(
      toCheckedJson({ ...engineOptions, auth, tls: asPem(engineOptions.tls) }),
      reportsFor(new WeakRef(this)),
    );
    this.#settings = engine.settings();
    this.#authHandler = authHandler;
    this.#hooks = new Hooks({ onConnect, onDisconnect, onError }, this.#settings.logToStderr);
    this.bridge = new Bridge(engine, (event, raw) => this.#handle(event, raw));
    this.#calls = new Calls(this.bridge);

    for (const layer of [middleware ?? []].flat()) this.use(layer);
    const preparer = new Preparer();
    for (const tool of tools ?? []) this.#add(Kind.Tool, tool, preparer);
    for (const resource of resources ?? []) this.#add(Kind.Resource, resource, preparer);
    for (const template of resourceTemplates ?? []) this.#add(Kind.Template, template, preparer);
    for (const prompt of prompts ?? []) this.#add(Kind.Prompt, prompt, preparer);
    for (const method of methods ?? []) this.#add(Kind.Method, method, preparer);
  }

  /** The `/mcp` URL, while the server listens for HTTP. */
  get url(): string | undefined {
    return this.#url;
  }

  /** Serves MCP inside a `node:http`, Express or Fastify app, under any prefix, with no `start()`. */
  get nodeHandler(): NodeHandler {
    return mounts().nodeHandler(this.bridge);
  }

  /** The same for Hono, and for any `(Request) => Response` server. */
  get fetch(): FetchHandler {
    return mounts().fetchHandler(this.bridge);
  }

  /** Counts and latencies since the server was built. */
  metrics(): Metrics {
    return JSON.parse(this.bridge.engine.metrics());
  }

  /** Adds middleware inside any that is there, from the next request on. */
  use(middleware: Middleware): this {
    this.#calls.use(middleware);
    return this;
  }

  /** Starts the transport. It does nothing if that is running. */
  async start(): Promise<void> {
    if (this.#stopping) await this.#stopping;
    this.#serving ??= this.#serve().catch((error) => {
      this.#serving = undefined;
      throw error;
    });
    await this.#serving;
  }

  /** Ends streams, gives running calls `limits.shutdownGraceMs`, and closes the transport. */
  stop(): Promise<void> {
    this.#stopping ??= this.#shutDown().finally(() => {
      this.#serving = this.#stopping = this.#url = undefined;
    });
    return this.#stopping;
  }

  addTool<Input extends Schema, Output extends Schema>(tool: ToolDefinition<Input, Output>): this {
    return this.#add(Kind.Tool, tool);
  }

  addResource(resource: ResourceDefinition): this {
    return this.#add(Kind.Resource, resource);
  }

  addResourceTemplate(template: ResourceTemplateDefinition): this {
    return this.#add(Kind.Template, template);
  }

  addPrompt<Input extends Schema>(prompt: PromptDefinition<Input>): this {
    return this.#add(Kind.Prompt, prompt);
  }

  /** Serves a request that the protocol does not define. */
  addMethod<Input extends Schema>(method: MethodDefinition<Input>): this {
    return this.#add(Kind.Method, method);
  }

  /** Like the other removals, it gives whether there was one. Calls that are running go on. */
  removeTool(name: string): boolean {
    return this.#remove(Kind.Tool, name);
  }

  removeResource(uri: string): boolean {
    return this.#remove(Kind.Resource, uri);
  }

  removeResourceTemplate(uriTemplate: string): boolean {
    return this.#remove(Kind.Template, uriTemplate);
  }

  removePrompt(name: string): boolean {
    return this.#remove(Kind.Prompt, name);
  }

  removeMethod(name: string): boolean {
    return this.#remove(Kind.Method, name);
  }

  /** Tells the clients that subscribed to `uri`, in every revision and on every transport. */
  notifyResourceUpdated(uri: string): void {
    this.bridge.engine.notifyResourceUpdated(uri);
  }

  /** Sends to every legacy client, and to the modern ones that listen for this change. */
  sendNotification(method: string, params: JsonObject = {}): void {
    this.bridge.engine.notify(method, JSON.stringify(params));
  }

  /** Sends an event to one 2024-11-05 stream, and gives whether that is open. */
  sendSSEEvent(clientId: string, event: string, data: unknown): boolean {
    return this.bridge.engine.sendSseEvent(String(clientId), event, eventData(data)) > 0;
  }

  /** Sends an event to every 2024-11-05 stream, and gives how many there are. */
  broadcast(event: string, data: unknown): number {
    return this.bridge.engine.sendSseEvent(null, event, eventData(data));
  }

  /** Replaces the credentials from the next request on, for instance to rotate a key. */
  setAuth<Type extends AuthType>(type: Type, options: AuthSchemes[Type]): void {
    const [auth, handler] = splitAuth({ ...options, type } as AuthOptions);
    this.bridge.engine.setAuth(toCheckedJson(auth as object));
    this.#authHandler = handler;
  }

  /**
   * Serves one JSON-RPC message with no transport, session or auth, and resolves to its answer.
   * A notification has none.
   */
  async handleMessage(message: JSONRPCMessage | string): Promise<JSONRPCMessage | undefined> {
    const io = this.bridge.engine.handleMessage(
      typeof message === 'string' ? message : JSON.stringify(message),
    );
    const answer = await new Promise<string>((resolve) => {
      let body = '';
      const write = (bytes: string): void => {
        body += bytes;
      };
      this.bridge.connect(io, { write, end: () => resolve(body) });
    });
    return answer ? JSON.parse(decodeRaw(answer)) : undefined;
  }

  /** The same as {@link handleMessage}. */
  handleRequest(request: JSONRPCMessage | string): Promise<JSONRPCMessage | undefined> {
    return this.handleMessage(request);
  }

  #add(kind: Kind, definition: AnyDefinition, preparer = new Preparer()): this {
    const [json, handler] = preparer.prepare(definition);
    this.bridge.engine.register(kind, json, ++this.#lastHandler);
    this.#calls.handlers.set(this.#lastHandler, handler);
    return this;
  }

  #remove(kind: Kind, key: string): boolean {
    const handler = this.bridge.engine.unregister(kind, key);
    return handler !== null && this.#calls.handlers.delete(handler);
  }

  async #serve(): Promise<Serving> {
    const serving = await serve(this.bridge, this.#settings);
    if (serving.port !== undefined) this.#url = this.bridge.engine.url(serving.port);
    const forgetSignals = stopOnSignal(() => this.stop());
    serving.finished.then(async () => {
      forgetSignals();
      if (this.#stopping || !this.#settings.exitOnClose) return;
      // The stdio client has gone. A timer or a pool of connections must not leave an orphan.
      await this.#hooks.settled();
      process.exit();
    });
    return serving;
  }

  async #shutDown(): Promise<void> {
    const serving = await this.#serving?.catch(() => undefined);
    await this.bridge.drain();
    serving?.close?.();
    await serving?.finished;
    await this.#hooks.settled();
  }

  #handle(event: EngineEvent, raw: string): void {
    switch (event[0]) {
      case EventType.Call:
        this.#calls.call(event, raw);
        break;
      case EventType.Intercept:
        this.#calls.intercept(event[1], raw, event[2], event[3]);
        break;
      case EventType.Proceeded:
        this.#calls.settle(event[1], PROCEEDING, event[2], event[3]);
        break;
      case EventType.Answer:
        this.#calls.settle(event[1], event[2], event[3], event[4]);
        break;
      case EventType.Cancel:
        this.#calls.cancel(event[1], event[2]);
        break;
      case EventType.Authenticate:
        this.#authenticate(event[1], { method: event[2], url: event[3], headers: event[4] });
        break;
      case EventType.FetchKeys:
        fetchKeys(this.bridge, event[1]);
        break;
      case EventType.Log:
        printLog(event[1]);
        break;
      case EventType.Connected:
      case EventType.Disconnected:
        this.#hooks.connectionChanged(event[1], event[0] === EventType.Connected);
        break;
      case EventType.Diagnostic:
        this.#hooks.report(
          event[1],
          event[2] ? this.#calls.takeThrown(event[2]) : undefined,
          event[3],
        );
        break;
    }
  }

  async #authenticate(io: number, request: AuthRequest): Promise<void> {
    try {
      const verdict = JSON.stringify((await this.#authHandler?.(request)) ?? false);
      this.bridge.engine.authenticated(io, verdict);
    } catch (error) {
      this.bridge.engine.authenticated(io, 'false');
      this.#hooks.report('The auth handler failed', asError(error));
    }
  }
}

/** An {@link MCPServer} on HTTP. */
export class MCPHttpServer extends MCPServer {
  constructor(options: ServerOptions = {}) {
    super({ ...flatten(options), transport: 'http' });
  }
}

/** An {@link MCPServer} on standard input and output. */
export class MCPStdioServer extends MCPServer {
  constructor(options: ServerOptions = {}) {
    super({ ...flatten(options), transport: 'stdio' });
  }
}

/** The link to other replicas holds this function, and must not keep the server with it. */
function reportsFor(server: WeakRef<MCPServer>): () => void {
  return () => server.deref()?.bridge.engine.deliverReports();
}

/** The engine's part of the option, and the handler that stays here. */
function splitAuth(auth: AuthOptions | undefined): [unknown, AuthHandler?] {
  if (auth?.type !== 'custom') return [auth];
  const { handler, ...rest } = auth;
  if (typeof handler !== 'function') throw new TypeError('option auth.handler must be a function');
  return [rest, handler];
}

/** Loaded only for a server that is mounted. */
function mounts(): typeof import('./transports/mount.js') {
  return require('./transports/mount.js');
}

/** `readFileSync` gives bytes. */
function asPem(tls: ServerOptions['tls']): unknown {
  const text = (pem: unknown): unknown =>
    pem instanceof Uint8Array ? new TextDecoder().decode(pem) : pem;
  return typeof tls === 'object' && tls
    ? { ...tls, cert: text(tls.cert), key: text(tls.key) }
    : tls;
}

function eventData(data: unknown): string {
  return typeof data === 'string' ? data : (JSON.stringify(data) ?? '');
}
