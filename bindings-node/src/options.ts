/** The types of a server's options. The engine checks them; docs/options.md describes them. */

import type { Context } from './context.js';
import type {
  MethodDefinition,
  PromptDefinition,
  ResourceDefinition,
  ResourceTemplateDefinition,
  ToolDefinition,
} from './definitions.js';
import type { Implementation, JsonObject } from './protocol.js';

export type TransportType = 'http' | 'stdio';

/** An authenticated caller. Sessions, sealed state and rate limits belong to its `id`. */
export interface Principal {
  id: string;
  /** What a tool's `scopes` are checked against. */
  scopes?: string[];
  /** Those of its JWT. */
  claims?: JsonObject;
  [claim: string]: unknown;
}

export interface AuthRequest {
  method: string;
  url: string;
  /** Names are in lower case. */
  headers: Record<string, string | undefined>;
}

type Verdict = boolean | string | Principal | null | undefined;
export type AuthHandler = (request: AuthRequest) => Verdict | Promise<Verdict>;

/** May come straight from `process.env`: one that is undefined or empty is an error at build. */
type Secret = string | undefined;

export interface AuthSchemes {
  bearer: {
    token?: Secret;
    tokens?: Secret[];
    jwt?: {
      issuer: string;
      audience: string | string[];
      jwksUri: string;
      impliedScopes?: Record<string, string[]>;
    };
  };
  'api-key': { key?: Secret; apiKey?: Secret; keys?: Secret[] };
  basic: { username: Secret; password: Secret };
  custom: { handler: AuthHandler };
}

export type AuthType = keyof AuthSchemes;
export type AuthOptions = { [Type in AuthType]: { type: Type } & AuthSchemes[Type] }[AuthType];

export interface CacheOptions {
  ttlMs?: number;
  scope?: 'public' | 'private';
}

export interface TransportOptions {
  host?: string;
  port?: number;
  allowedHosts?: string[];
  allowUnauthenticated?: boolean;
  auth?: AuthOptions;
  cors?:
    | boolean
    | { enabled?: boolean; origins?: string[]; methods?: string[]; headers?: string[] };
  rateLimit?: boolean | { enabled?: boolean; maxRequests?: number; windowMs?: number };
  sse?: { heartbeatInterval?: number; maxConnections?: number };
  /** The contents of PEM files. */
  tls?: { cert: string | Uint8Array; key: string | Uint8Array };
  /** `true` for one proxy in front, or their number. */
  trustProxy?: boolean | number;
  /** Joins the replicas that have the same name and secret, through Redis or Valkey. */
  cluster?: { url: Secret; secret: Secret };
  /** Serves Prometheus text at `/mcp/v1/metrics`. */
  metrics?: boolean;
  logLevel?: 'info' | 'warn' | 'error';
  maxMessageSize?: number;
  encoding?: 'utf-8' | 'utf8';
  exitOnClose?: boolean;
  logToStderr?: boolean;
}

/** A stdio client, a legacy session, or a `subscriptions/listen` request. */
export interface Connection {
  /** For a session, this is `ctx.sessionId` and the client id that `sendSSEEvent` takes. */
  id: string;
  kind: 'stream' | 'sse' | 'session' | 'listen';
  principal?: Principal;
}

export interface Latencies {
  ok: number;
  error: number;
  cancelled: number;
  totalMs: number;
  maxMs: number;
  /** A count for each of `bucketsMs`, and one for all that took longer. */
  histogram: number[];
}

export interface Metrics {
  /** Open now. */
  calls: number;
  sessions: number;
  streams: number;
  bucketsMs: number[];
  methods: Record<string, Latencies>;
  tools: Record<string, Latencies>;
  /** HTTP requests turned away, by status. */
  refusals: Record<string, number>;
}

export type ConnectionHook = (connection: Connection) => unknown;

/** `reference` is what the client was told in place of the error. */
export type ErrorHook = (error: Error, details: { summary: string; reference?: string }) => unknown;

/** Returning nothing after `await next()` keeps that result. */
export type Middleware = (ctx: Context, next: () => Promise<JsonObject>) => unknown;

export interface ServerOptions extends Partial<Implementation>, TransportOptions {
  instructions?: string;
  extensions?: Record<string, JsonObject>;
  transport?: TransportType | ({ type: TransportType } & TransportOptions);
  pageSize?: number;
  exposeErrors?: boolean;
  cache?: CacheOptions;
  limits?: {
    maxCalls?: number;
    maxConnections?: number;
    maxParkedCalls?: number;
    maxSessions?: number;
    maxSubscriptions?: number;
    maxTasks?: number;
    questionTimeoutMs?: number;
    sessionIdleMs?: number;
    shutdownGraceMs?: number;
    taskResultMs?: number;
    taskTimeoutMs?: number;
  };

  tools?: ToolDefinition[];
  resources?: ResourceDefinition[];
  resourceTemplates?: ResourceTemplateDefinition[];
  prompts?: PromptDefinition[];
  methods?: MethodDefinition[];
  middleware?: Middleware[];
  onConnect?: ConnectionHook | ConnectionHook[];
  onDisconnect?: ConnectionHook | ConnectionHook[];
  onError?: ErrorHook | ErrorHook[];
}

/** Moves what `transport: { type, … }` holds to the top, where later options can replace it. */
export function flatten(options: ServerOptions): ServerOptions {
  if (typeof options.transport !== 'object' || options.transport === null) return options;
  const { type, ...rest } = options.transport;
  return { ...options, ...rest, transport: type };
}

/**
 * @internal JSON for the engine to check. Plain `JSON.stringify` drops functions and NaN, and the
 * engine would take a misplaced guard for one that was never set.
 */
export function toCheckedJson(given: object): string {
  const json = JSON.stringify(given);
  checkNothingIsDropped('', given);
  return json;
}

/** A replacer would do, but it makes `JSON.stringify` several times slower. */
function checkNothingIsDropped(key: string, given: unknown): void {
  const toJSON = (given as { toJSON?: unknown } | null | undefined)?.toJSON;
  const value = typeof toJSON === 'function' ? toJSON.call(given, key) : given;
  if (typeof value === 'function') throw new TypeError(`${key} is not a key that takes a function`);
  if (Number.isNaN(value)) throw new TypeError(`${key} is NaN`);
  if (typeof value !== 'object' || value === null) return;
  for (const inner of Object.keys(value)) checkNothingIsDropped(inner, value[inner]);
}
