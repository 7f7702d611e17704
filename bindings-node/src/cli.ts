#!/usr/bin/env node
/** The `mcp-sdk` command. It leaves `process.stdin` alone, which would make it non-blocking. */

import { addon } from './native.js';
import type { StudioArguments } from './studio/launch.js';

const { nodeCommand, runCommand } = addon as unknown as {
  nodeCommand(words: string[]): string | null;
  runCommand(launcher: string[], words: string[]): number;
};

async function runInNode(command: { serve: string } | { studio: StudioArguments }): Promise<void> {
  if ('serve' in command) await (await import('./config/serve.js')).serve(command.serve);
  else (await import('./studio/launch.js')).studio(command.studio);
}

const words = process.argv.slice(2);
const command = nodeCommand(words);
if (!command) process.exit(runCommand([process.execPath, __filename], words));
runInNode(JSON.parse(command)).catch((error: Error & { exitCode?: number }) => {
  console.error(`mcp-sdk: ${error.message}`);
  process.exit(error.exitCode ?? 1);
});
