/** The client half of the addon's interface. `native/client.rs` is its other side. */

import { addon } from '../native.js';
import type { JsonObject } from '../protocol.js';
import type { Failure } from './error.js';
import type { Handlers, Progress, ServerDescription, TaskStatus } from './types.js';

export interface RequestHead {
  method: string;
  url: string;
  headers: Record<string, string>;
}

export type ClientEvent =
  | [type: 'write', line: string]
  | [type: 'restart']
  | [type: 'http', exchange: number, head: RequestHead, body: string]
  | [type: 'abort', exchange: number]
  | [type: 'connected', server: ServerDescription]
  | [type: 'result', request: number, result: JsonObject]
  | [type: 'failure', request: number, failure: Failure]
  | [type: 'progress', request: number, progress: Progress]
  | [type: 'task', request: number, task: TaskStatus]
  | [type: 'tell', callback: keyof Handlers, args: unknown[]]
  | [type: 'question', question: number, callback: keyof Handlers, params: JsonObject]
  | [type: 'withdrawn', question: number]
  | [type: 'diagnostic', message: string]
  | [type: 'closed', cause: Failure | null];

export interface Engine {
  poll(): string;
  delay(): number | null;
  request(
    method: string,
    params: string,
    timeout: number | undefined,
    progress: boolean,
    allPages: boolean,
  ): number;
  notify(method: string, params: string): void;
  cancel(request: number): void;
  answer(question: number, isError: boolean, json: string): void;
  close(): void;
  receive(bytes: Uint8Array): void;
  receiveEnd(cause: string): void;
  httpHead(exchange: number, status: number, headers: string[]): void;
  httpBody(exchange: number, bytes: Uint8Array): void;
  httpEnd(exchange: number, error?: string): void;
}

export const { ClientEngine } = addon as unknown as {
  ClientEngine: new (options: string) => Engine;
};
