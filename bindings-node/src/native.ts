/** The addon's interface. `native/` is its other half. */

import { loadAddon } from './addon.js';
import type { AuthRequest, Connection } from './options.js';
import type { ErrorObject } from './protocol.js';

export enum Kind {
  Tool,
  Resource,
  Template,
  Prompt,
  Method,
}

export enum OutcomeType {
  Empty,
  Text,
  Json,
  InputRequired,
  ToolError,
  InvalidArguments,
  Unserializable,
  Error,
  Exception,
}

export enum EventType {
  Call,
  Intercept,
  Proceeded,
  Answer,
  Cancel,
  Head,
  Write,
  End,
  Abort,
  Authenticate,
  Connected,
  Disconnected,
  Diagnostic,
  Drained,
  WakeIn,
  Finished,
  FetchKeys,
  Log,
  More,
}

export interface Inputs {
  inputResponses: Record<string, unknown>;
  state?: unknown;
}

/** `start` and `end` are offsets into the raw text that comes with the events. */
export type CallEvent = [
  type: EventType.Call,
  call: number,
  start: number,
  end: number,
  handler: number,
  args: Record<string, unknown>,
  isCompletion?: number,
  inputs?: Inputs | null,
];

export type EngineEvent =
  | CallEvent
  | [type: EventType.Intercept, call: number, start: number, end: number]
  | [type: EventType.Proceeded, call: number, error: ErrorObject | null, result?: unknown]
  | [type: EventType.Answer, call: number, id: number, error: ErrorObject | null, answer?: unknown]
  | [type: EventType.Cancel, call: number, reason: string]
  | [type: EventType.Head, io: number, status: number, headers: Record<string, string>]
  | [type: EventType.Write, io: number, start: number, end: number]
  | [type: EventType.End | EventType.Abort, io: number]
  | [type: EventType.Authenticate, io: number, method: string, url: string, AuthRequest['headers']]
  | [type: EventType.Connected | EventType.Disconnected, connection: Connection]
  | [type: EventType.Diagnostic, message: string, call?: number, reference?: string]
  | [type: EventType.Drained | EventType.Finished | EventType.More]
  | [type: EventType.FetchKeys, url: string]
  | [type: EventType.Log, line: string]
  | [type: EventType.WakeIn, delay: number];

export interface Settings {
  isHttp: boolean;
  host: string;
  port: number;
  logToStderr: boolean;
  exitOnClose: boolean;
  maxConnections: number;
  cert?: string;
  key?: string;
}

/** How a request came to JavaScript. */
export interface Arrival {
  peer?: string;
  ownStream?: { messagePath: string; sessionId: string };
  mount?: { local?: string; prefixLength?: number; isSecure: boolean };
}

export interface Engine {
  settings(): Settings;
  url(port: number): string;
  attachHttp(): number;
  attachStdio(): void;
  descriptor(): number;
  detach(): void;
  deliverReports(): void;
  turn(reads: boolean, timerFired: boolean): [events: string, raw: string] | null;

  submit(records: Float64Array, count: number, texts: string): void;
  submitBytes(call: number, isMiddleware: boolean, bytes: Uint8Array): void;
  proceed(call: number): void;
  ask(call: number, id: number, question: string): void;
  progress(call: number, done: number, total?: number, message?: string): void;
  log(call: number, level: string, data: string): void;
  closeStream(call: number): void;

  register(kind: Kind, definition: string, handler: number): void;
  unregister(kind: Kind, key: string): number | null;
  notify(method: string, params: string): void;
  notifyResourceUpdated(uri: string): void;
  sendSseEvent(sessionId: string | null, name: string, data: string): number;
  setAuth(auth: string): void;
  authenticated(io: number, verdict: string): void;
  keysFetched(url: string, isDocument: boolean, text: string): void;
  enableMiddleware(): void;
  servesPath(path: string, prefixLength?: number): boolean;
  metrics(): string;
  shutdown(): void;

  handleMessage(message: string): number;
  openStream(): number;
  openHttp(method: string, target: string, headers: string[], arrival: Arrival): number;
  receive(io: number, bytes: Uint8Array): void;
  receiveEnd(io: number): void;
  setWritable(io: number, writable: boolean): void;
  closed(io: number): void;
}

export interface Watcher {
  close(): void;
}

interface Addon {
  revisions(): [latest: string, ...older: string[]];
  faultRecord(
    message: string,
    reference: string | undefined,
    detail: string | undefined,
    forTerminal: boolean,
  ): string;
  /** `onReports` asks for `deliverReports`, in a cluster. */
  Engine: new (
    options: string,
    onReports: () => void,
  ) => Engine;
  /** Only on Unix. */
  Watcher: new (
    descriptor: number,
    onReadable: () => void,
  ) => Watcher;
}

export const addon = loadAddon() as Addon;

/** Decodes bytes that crossed the boundary as a Latin-1 string. */
export function decodeRaw(raw: string): string {
  return Buffer.from(raw, 'latin1').toString();
}
