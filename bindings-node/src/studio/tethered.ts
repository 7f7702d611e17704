/**
 * The `mcp-sdk` command, ending when its standard input does. An HTTP server does not read that,
 * and would otherwise outlive a studio that crashed or was killed.
 */

import '../cli.js';

process.stdin.once('close', () => process.exit()).resume();
