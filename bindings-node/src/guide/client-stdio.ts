import { Preset } from '../client/preset.js';
import type { Command } from '../client/types.js';

/** Runs the server as a child process. */
export class StdioClientTransport extends Preset {
  constructor(command: Command) {
    super(command);
  }
}
