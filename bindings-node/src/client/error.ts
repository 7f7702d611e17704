/**
 * - `remote`: the server answered with a JSON-RPC error.
 * - `http`: it answered with an HTTP error and no JSON-RPC one.
 * - `protocol`: it broke the protocol or passed a limit, or shares no revision with the client.
 * - `connection`: it could not be reached, or the connection has ended.
 * - `timeout`: it was silent for too long.
 * - `cancelled`: the handler for one of its questions threw, or its task was cancelled.
 */
export type ClientErrorKind =
  'remote' | 'http' | 'protocol' | 'connection' | 'timeout' | 'cancelled';

export interface Failure {
  kind: ClientErrorKind;
  code: number;
  message: string;
  data?: unknown;
  status?: number;
}

/**
 * Why a `Client`'s request or connection failed. It is no `McpError`, so a handler that lets one
 * escape does not pass another server's words on to its own client.
 */
export class ClientError extends Error {
  override name = 'ClientError';
  readonly kind: ClientErrorKind;
  /** The server's JSON-RPC code; otherwise -32001 for a timeout and -32000 for the rest. */
  readonly code: number;
  readonly data?: unknown;
  /** The status of the HTTP response, if that was an error. */
  readonly status?: number;

  constructor({ kind, code, message, data, status }: Failure, options?: { cause?: unknown }) {
    super(message, options);
    this.kind = kind;
    this.code = code;
    this.data = data;
    this.status = status;
  }
}
