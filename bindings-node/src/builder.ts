import type {
  MethodDefinition,
  PromptDefinition,
  ResourceDefinition,
  ResourceTemplateDefinition,
  ToolDefinition,
} from './definitions.js';
import type {
  AuthOptions,
  AuthSchemes,
  AuthType,
  ConnectionHook,
  ErrorHook,
  Middleware,
  ServerOptions,
  TransportOptions,
  TransportType,
} from './options.js';
import { flatten } from './options.js';
import type { Schema } from './schema.js';
import { MCPHttpServer, MCPServer, MCPStdioServer } from './server.js';

/** Options that add to what is there; any other replaces it. */
const LISTS: ReadonlySet<string> = new Set<keyof ServerOptions>([
  'tools',
  'resources',
  'resourceTemplates',
  'prompts',
  'methods',
  'middleware',
  'onConnect',
  'onDisconnect',
  'onError',
]);

/** Builds a server step by step. Nothing is checked before {@link build}. */
export class MCPServerBuilder {
  readonly #settings: Record<string, unknown> = {};
  readonly #lists: Record<string, unknown[]> = {};

  /** Takes any options, in the form that `createServer` does. */
  from(options: ServerOptions): this {
    for (const [key, value] of Object.entries(flatten(options))) {
      if (value === undefined) continue;
      if (LISTS.has(key)) {
        this.#lists[key] ??= [];
        this.#lists[key].push(value);
      } else {
        this.#settings[key] = value;
      }
    }
    return this;
  }

  name(name: string): this {
    return this.from({ name });
  }

  version(version: string): this {
    return this.from({ version });
  }

  description(description: string): this {
    return this.from({ description });
  }

  /** Advice for the model on how to use the server. */
  instructions(instructions: string): this {
    return this.from({ instructions });
  }

  addTool<Input extends Schema, Output extends Schema>(tool: ToolDefinition<Input, Output>): this {
    return this.from({ tools: [tool as ToolDefinition] });
  }

  addResource(resource: ResourceDefinition): this {
    return this.from({ resources: [resource] });
  }

  addResourceTemplate(template: ResourceTemplateDefinition): this {
    return this.from({ resourceTemplates: [template] });
  }

  addPrompt<Input extends Schema>(prompt: PromptDefinition<Input>): this {
    return this.from({ prompts: [prompt as PromptDefinition] });
  }

  /** Serves a request that the protocol does not define. */
  addMethod<Input extends Schema>(method: MethodDefinition<Input>): this {
    return this.from({ methods: [method as MethodDefinition] });
  }

  /** The default is stdio. */
  transport(type: TransportType, options: TransportOptions = {}): this {
    return this.from({ ...options, transport: type });
  }

  auth<Type extends AuthType>(type: Type, options: AuthSchemes[Type]): this {
    return this.from({ auth: { ...options, type } as AuthOptions });
  }

  /** Adds middleware, which sees every request and its result. The first added is outermost. */
  use(middleware: Middleware): this {
    return this.from({ middleware: [middleware] });
  }

  onConnect(hook: ConnectionHook): this {
    return this.from({ onConnect: [hook] });
  }

  onDisconnect(hook: ConnectionHook): this {
    return this.from({ onDisconnect: [hook] });
  }

  /** Takes the exceptions of handlers and hooks, which otherwise go to standard error. */
  onError(hook: ErrorHook): this {
    return this.from({ onError: [hook] });
  }

  build(): MCPServer {
    const lists = Object.entries(this.#lists).map(([key, parts]) => [key, parts.flat()]);
    const options: ServerOptions = { ...this.#settings, ...Object.fromEntries(lists) };
    if (options.transport === 'http') return new MCPHttpServer(options);
    // The engine names any other transport in its error.
    return new ((options.transport ?? 'stdio') === 'stdio' ? MCPStdioServer : MCPServer)(options);
  }
}
