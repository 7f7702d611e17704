/** Child processes on Windows, where Node itself ends a child when its parent exits. */

import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { win32 as path } from 'node:path';
import type { Platform } from './child.js';

export const INHERITED = [
  'APPDATA',
  'COMSPEC',
  'HOMEDRIVE',
  'HOMEPATH',
  'LOCALAPPDATA',
  'PATH',
  'PATHEXT',
  'PROCESSOR_ARCHITECTURE',
  'PROGRAMFILES',
  'SYSTEMDRIVE',
  'SYSTEMROOT',
  'TEMP',
  'TMP',
  'USERNAME',
  'USERPROFILE',
];

const system = (program: string): string =>
  path.join(process.env.SYSTEMROOT ?? 'C:\\Windows', 'System32', program);

export const start: Platform['start'] = (command, args, given) => {
  const options = { ...given, windowsHide: true };
  const file = locate(command, options.env?.PATH ?? '', String(options.cwd ?? '.'));
  // `npx` is a batch file, which only cmd.exe can run.
  const child = /\.(bat|cmd)$/i.test(file)
    ? spawn(system('cmd.exe'), ['/d', '/e:on', '/v:off', '/s', '/c', batchLine([file, ...args])], {
        ...options,
        windowsVerbatimArguments: true,
      })
    : spawn(file, args, options);
  return {
    child,
    signal() {
      // Once the child has exited, its id may be another process's.
      if (child.exitCode !== null || child.signalCode !== null) return;
      const tree = ['/pid', `${child.pid}`, '/t', '/f'];
      spawn(system('taskkill.exe'), tree, { stdio: 'ignore', windowsHide: true }).on('error', () =>
        child.kill(),
      );
    },
    release() {},
  };
};

function locate(command: string, searchPath: string, cwd: string): string {
  const folders = /[\\/]/.test(command) ? [cwd] : searchPath.split(';').filter(Boolean);
  const endings = /\.(com|exe|bat|cmd)$/i.test(command) ? [''] : ['.com', '.exe', '.bat', '.cmd'];
  const files = folders.flatMap((folder) =>
    endings.map((end) => path.resolve(folder, command + end)),
  );
  return files.find(existsSync) ?? command;
}

/** A line for cmd.exe in which every word stays text. */
export function batchLine(words: string[]): string {
  const quoted = words.map((word) => {
    if (/[\r\n]/.test(word)) throw new TypeError('A batch file cannot be given a line break');
    const escaped = word
      .replace(/(\\*)("|$)/g, (_, slashes, quote) => `${slashes}${slashes}${quote}${quote}`)
      // Nothing escapes `%` here, but an empty expansion after it stops it from opening a name.
      .replaceAll('%', '%%cd:~,%');
    return `"${escaped}"`;
  });
  return `"${quoted.join(' ')}"`;
}
