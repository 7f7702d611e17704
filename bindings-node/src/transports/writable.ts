import type { Writable } from 'node:stream';
import type { Bridge, Link } from '../bridge.js';

/** A link's `write` for a Node stream. The engine, and `onChange`, hear when that is full. */
export function writeWithBackPressure(
  bridge: Bridge,
  io: number,
  stream: Pick<Writable, 'write' | 'once'>,
  onChange?: (isWritable: boolean) => void,
): Link['write'] {
  let isWritable = true;
  const change = (to: boolean): void => {
    isWritable = to;
    bridge.engine.setWritable(io, to);
    onChange?.(to);
  };
  return (bytes) => {
    if (stream.write(bytes, 'latin1') || !isWritable) return;
    change(false);
    stream.once('drain', () => change(true));
  };
}
