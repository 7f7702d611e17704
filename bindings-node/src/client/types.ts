/** The types of a client's targets, options and results. docs/client.md describes them. */

import type { Agent } from 'node:http';
import type { McpServer } from '../guide/mcp.js';
import type {
  Annotations,
  ClientCapabilities,
  ElicitResult,
  Icon,
  Implementation,
  JSONRPCMessage,
  JsonObject,
  LogLevel,
  Root,
  SamplingParams,
  SamplingResult,
  ToolAnnotations,
} from '../protocol.js';
import type { MCPServer } from '../server.js';
import type { ClientError } from './error.js';
import type { Preset } from './preset.js';

/** A server to run as a child process. No shell reads `command` or `args`. */
export interface Command {
  command: string;
  args?: string[];
  /** Added to a few harmless variables, such as `PATH` and `HOME`. The rest are not inherited. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** @default 'inherit' */
  stderr?: 'inherit' | 'ignore' | ((text: string) => void);
}

/** Anything that carries whole messages. `Message` is the transport's own type for them. */
export interface Transport<Message = JSONRPCMessage> {
  start(): Promise<void>;
  send(message: Message): Promise<void>;
  close(): Promise<void>;
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: Message) => void;
}

// biome-ignore lint/suspicious/noExplicitAny: other packages' transports each name their own message type
export type AnyTransport = Transport<any>;

export type Target = MCPServer | McpServer | string | URL | Command | AnyTransport | Preset;

type Answering<Params, Answer> = (
  params: Params,
  /** `signal` aborts when the answer is no longer wanted. */
  context: { signal: AbortSignal },
) => Answer | Promise<Answer>;

export interface ElicitRequest {
  message: string;
  mode?: 'form' | 'url';
  requestedSchema?: JsonObject;
  url?: string;
}

export interface SamplingRequest extends SamplingParams {
  messages: Exclude<SamplingParams['messages'], string>;
}

export interface Handlers {
  onElicit?: Answering<ElicitRequest, ElicitResult | { action: ElicitResult['action'] }>;
  onSample?: Answering<SamplingRequest, SamplingResult>;
  onRoots?: Answering<JsonObject, Root[]>;
  onLog?: (entry: { level: LogLevel; data: unknown; logger?: string }) => unknown;
  onResourceUpdated?: (uri: string) => unknown;
  onListChanged?: (list: 'tools' | 'prompts' | 'resources') => unknown;
  /** Sees every notification but progress, those above included. */
  onNotification?: (method: string, params: JsonObject) => unknown;
  /** Faults that fail no request, and what these handlers throw. The default prints them. */
  onError?: (error: Error) => void;
  /** `cause` is absent after `close()`. */
  onClose?: (cause?: ClientError) => unknown;
}

export interface ClientOptions extends Handlers {
  name?: string;
  version?: string;
  /** The only revision to speak. By default it is the newest that the server has. */
  protocolVersion?: string;
  /** For a URL: Streamable HTTP, or the HTTP+SSE transport of 2024-11-05. Detected by default. */
  transport?: 'http' | 'sse';
  /** Sent with every HTTP request, and only ever to the URL's own origin. */
  headers?: Record<string, string>;
  /** For a proxy, a private certificate authority or a client certificate. */
  agent?: Agent;
  /** Added to those that the handlers imply. */
  capabilities?: ClientCapabilities;
  /** `false` makes a server answer with an ordinary call, not a task. @default true */
  tasks?: boolean;
  /** @default 'info' with `onLog` */
  logLevel?: LogLevel;
  timeoutMs?: number;
  maxTotalTimeoutMs?: number;
  probeTimeoutMs?: number;
  maxMessageSize?: number;
  /** Gives up connecting. It has no effect afterwards. */
  signal?: AbortSignal;
}

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

export interface TaskStatus {
  taskId: string;
  status: 'working' | 'input_required' | 'completed' | 'failed' | 'cancelled';
  statusMessage?: string;
}

export interface RequestOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  onProgress?: (progress: Progress) => unknown;
  /** Called when the server makes a task of the call, and when that changes. */
  onTask?: (task: TaskStatus) => unknown;
  /** The official SDK's name for `timeoutMs`. */
  timeout?: number;
  /** The official SDK's name for `onProgress`. */
  onprogress?: (progress: Progress) => unknown;
}

export interface ServerDescription {
  protocolVersion: string;
  transport: 'stream' | 'http' | 'sse';
  serverInfo?: Implementation;
  capabilities: Record<string, JsonObject | undefined>;
  instructions?: string;
}

interface Listed {
  name: string;
  title?: string;
  description?: string;
  icons?: Icon[];
  _meta?: JsonObject;
}

export interface ListedTool extends Listed {
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  annotations?: ToolAnnotations;
}

export interface ListedResource extends Listed {
  uri: string;
  mimeType?: string;
  size?: number;
  annotations?: Annotations;
}

export interface ListedResourceTemplate extends Omit<ListedResource, 'uri' | 'size'> {
  uriTemplate: string;
}

export interface ListedPrompt extends Listed {
  arguments?: { name: string; title?: string; description?: string; required?: boolean }[];
}

export interface CompleteParams {
  ref: { type: 'ref/prompt'; name: string } | { type: 'ref/resource'; uri: string };
  argument: { name: string; value: string };
  context?: { arguments?: Record<string, string> };
}

export interface CompleteResult {
  completion: { values: string[]; total?: number; hasMore?: boolean };
}
