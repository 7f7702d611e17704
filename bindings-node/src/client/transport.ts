/** Makes a `Transport` object look like a line stream, for a client or for a server. */

import { asError } from '../errors.js';
import type { AnyTransport } from './types.js';

interface Reader {
  line(bytes: Uint8Array): void;
  /** Called at most once, and not after `close`. */
  end(cause: string): void;
  error(error: Error): void;
}

export interface Attached {
  started: Promise<void>;
  /** Takes whole lines. */
  write(lines: string): void;
  close(): Promise<void>;
}

export function isTransport(value: unknown): value is AnyTransport {
  const { start, send, close } = Object(value);
  return [start, send, close].every((method) => typeof method === 'function');
}

/** Starts the transport. Callbacks that it already has go on being called. */
export function attach(transport: AnyTransport, reader: Reader): Attached {
  const { onmessage, onerror, onclose } = transport;
  let isOpen = true;
  let closing: Promise<void> | undefined;
  const end = (cause: string): void => {
    if (isOpen) reader.end(cause);
    isOpen = false;
  };
  const fail = (error: unknown): void => end(`The transport failed: ${asError(error).message}`);

  transport.onmessage = (message) => {
    onmessage?.call(transport, message);
    reader.line(Buffer.from(`${JSON.stringify(message)}\n`));
  };
  transport.onerror = (error) => (onerror ? onerror.call(transport, error) : reader.error(error));
  transport.onclose = () => {
    closing ??= Promise.resolve();
    end('The transport has closed');
    onclose?.call(transport);
  };
  const started = (async () => transport.start())();
  started.catch(fail);

  return {
    started,
    write(lines) {
      for (const line of lines.split('\n').filter(Boolean)) {
        started.then(() => transport.send(JSON.parse(line))).catch(fail);
      }
    },
    close() {
      isOpen = false;
      // Behind the messages that wait for `started`.
      const close = (): Promise<void> => transport.close();
      closing ??= started.then(close, close).catch((error) => reader.error(asError(error)));
      return closing;
    },
  };
}
