/** Child processes on Unix: each leads a process group, so that a signal reaches all of it. */

import { spawn } from 'node:child_process';
import type { Platform } from './child.js';

export const INHERITED = ['HOME', 'LANG', 'LOGNAME', 'PATH', 'SHELL', 'TERM', 'TMPDIR', 'USER'];

/**
 * Its input ends when this process does, even by SIGKILL, where no handler of ours could run. It
 * then shuts the group down as `close` would have.
 */
const WATCHDOG = `
  read _
  for signal in TERM KILL; do
    kill -s 0 -- "-$1" || exit
    sleep "$2"
    kill -s "$signal" -- "-$1"
  done`;

export const start: Platform['start'] = (command, args, options, graceMs) => {
  const child = spawn(command, args, { ...options, detached: true });
  const { pid } = child;
  if (pid === undefined) return { child, signal() {}, release() {} };

  const watchdog = spawn(
    '/bin/sh',
    ['-c', WATCHDOG, 'mcp-watchdog', `${pid}`, `${graceMs / 1000}`],
    {
      detached: true,
      env: { PATH: process.env.PATH },
      stdio: ['pipe', 'ignore', 'ignore'],
    },
  );
  // In an image with no shell, the end of its input is all that tells the server.
  watchdog.on('error', () => {});

  const signal = (name: NodeJS.Signals): void => {
    try {
      process.kill(-pid, name);
    } catch {
      // The group is empty.
    }
  };
  return {
    child,
    signal,
    release() {
      signal('SIGKILL');
      watchdog.kill('SIGKILL');
    },
  };
};
