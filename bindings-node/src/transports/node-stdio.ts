/** stdio through `process.stdin` and `process.stdout`. */

import type { Bridge } from '../bridge.js';
import type { Serving } from './index.js';
import { writeWithBackPressure } from './writable.js';

const { stdin, stdout, stderr } = process;

// From here on, what the program prints must not reach the client.
const output = { write: stdout.write.bind(stdout), once: stdout.once.bind(stdout) };
stdout.write = stderr.write.bind(stderr);
// Bun's and Deno's consoles do not go through `process.stdout`.
console.log = console.info = console.debug = console.error;

export function open(bridge: Bridge): Serving {
  const io = bridge.engine.openStream();
  const onData = (chunk: Buffer): void => bridge.engine.receive(io, chunk);
  const onEnd = (): void => bridge.engine.receiveEnd(io);
  stdin.on('data', onData).on('end', onEnd).on('error', onEnd).resume();

  const finished = new Promise<void>((resolve) => {
    stdout.on('error', () => {
      bridge.disconnect(io);
      // After the turn that reports the disconnection.
      setImmediate(resolve);
    });
    bridge.connect(io, {
      write: writeWithBackPressure(bridge, io, output, (isWritable) =>
        isWritable ? stdin.resume() : stdin.pause(),
      ),
      end: () => output.write('', () => resolve()),
    });
  });
  return {
    finished: finished.then(() => void stdin.off('data', onData).off('end', onEnd).pause()),
  };
}
