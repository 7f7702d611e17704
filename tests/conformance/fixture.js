/** Starts and stops fixture servers. */
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { join } = require('node:path');
const { createInterface } = require('node:readline');

class Fixture {
  stderr = '';

  /** `where` is `'stdio'` or a port. */
  constructor(language, where, { options = {}, variant = 'plain' } = {}) {
    const args = [language, String(where), JSON.stringify(options), variant];
    this.child = spawn(join(__dirname, 'serve'), args);
    this.child.stderr.setEncoding('utf8').on('data', (text) => {
      this.stderr += text;
    });
    /** The exit code, or the name of the signal. */
    this.exited = once(this.child, 'close').then(([code, signal]) => code ?? signal);
  }

  /** The `/mcp` URL of a server on a port, once it listens. */
  async listening() {
    for await (const line of createInterface(this.child.stdout)) return new URL(line);
    throw new Error(`The server exited with ${await this.exited}:\n${this.stderr}`);
  }

  async stop() {
    this.child.kill('SIGKILL');
    this.child.stdout.resume();
    await this.exited;
  }
}

module.exports = { Fixture };
