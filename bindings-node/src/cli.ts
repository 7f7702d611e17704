#!/usr/bin/env node
/** The `mcp-sdk` command. It leaves `process.stdin` alone, which would make it non-blocking. */

import { addon } from './native.js';

const { runCommand } = addon as unknown as {
  runCommand(launcher: string[], words: string[]): number;
};

process.exit(runCommand([process.execPath, __filename], process.argv.slice(2)));
