/** A server as a child process. */

import type { ChildProcess, SpawnOptions } from 'node:child_process';
import type { Channel, Inlet } from './channel.js';
import type { Command } from './types.js';

/** How long the server has to exit after the end of its input, and again after SIGTERM. */
const GRACE_MS = 2000;
/** Input that the server has not read, past which it is given up. */
const MAX_UNREAD = 256 << 20;

/** A child with all that it starts in turn, as `npx` and `uvx` do. */
export interface Family {
  child: ChildProcess;
  signal(name: 'SIGTERM' | 'SIGKILL'): void;
  /** The child has gone: ends whatever it left behind. */
  release(): void;
}

export interface Platform {
  /** The variables that programs need to run, and that hold no secrets. */
  INHERITED: readonly string[];
  start(command: string, args: string[], options: SpawnOptions, graceMs: number): Family;
}

const platform: Platform = require(process.platform === 'win32' ? './windows.js' : './unix.js');

export function openChild(inlet: Inlet, command: Command): Channel {
  let current = run(inlet, command);
  return {
    write: (line) => current.write(line),
    restart() {
      // A command that could not be started will not start now.
      if (current.hasStarted) current = run(inlet, command);
      else current.reportEnd();
    },
    close: () => current.stop(),
  };
}

interface Run {
  hasStarted: boolean;
  write(line: string): void;
  reportEnd(): void;
  stop(): Promise<void>;
}

function run(inlet: Inlet, { command, args = [], env, cwd, stderr = 'inherit' }: Command): Run {
  const inherited = Object.fromEntries(platform.INHERITED.map((name) => [name, process.env[name]]));
  const options: SpawnOptions = {
    cwd,
    env: { ...inherited, ...env },
    stdio: ['pipe', 'pipe', typeof stderr === 'function' ? 'pipe' : stderr],
  };
  const family = platform.start(command, args, options, GRACE_MS);
  const { child } = family;
  // Once it has exited and nothing holds its output open.
  const closed = new Promise<void>((resolve) => child.once('close', () => resolve()));
  let startError: Error | undefined;
  let stopping: Promise<void> | undefined;

  async function escalate(): Promise<void> {
    child.stdin?.end();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if (await settlesWithin(closed, GRACE_MS)) break;
      family.signal(signal);
    }
    for (const stream of child.stdio) stream?.destroy();
    await closed;
    family.release();
  }
  const stop = (): Promise<void> => (stopping ??= escalate());

  function reportEnd(): void {
    const how = child.signalCode ? `on ${child.signalCode}` : `with code ${child.exitCode}`;
    const place = cwd ? ` in ${cwd}` : '';
    inlet.engine.receiveEnd(
      startError
        ? `Cannot start ${command}${place}: ${startError.message}`
        : `The server exited ${how}`,
    );
  }

  new Promise((resolve) => {
    child.once('exit', resolve).stdout?.once('end', resolve);
    child.on('error', (error) => {
      startError = error;
      resolve(undefined);
    });
  })
    .then(stop)
    .then(reportEnd);
  child.stdout?.on('data', (chunk: Buffer) => inlet.engine.receive(chunk));
  // A write fails because the server has gone, and its exit says more.
  child.stdin?.on('error', () => {});
  if (typeof stderr === 'function') child.stderr?.setEncoding('utf8').on('data', stderr);

  return {
    hasStarted: child.pid !== undefined,
    write(line) {
      if (!child.stdin?.writable) return;
      if (child.stdin.writableLength <= MAX_UNREAD) child.stdin.write(line);
      else inlet.engine.receiveEnd('The server has stopped reading its input');
    },
    reportEnd,
    stop,
  };
}

function settlesWithin(promise: Promise<void>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    promise.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}
