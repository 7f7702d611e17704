import type { ClientOptions, Command } from './types.js';

/** A target with its options, under the name of a transport. The client does the carrying. */
export class Preset {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  /** @internal */
  connection: { close(): Promise<void> } | undefined;

  protected constructor(
    readonly target: Command | URL | string,
    readonly options: ClientOptions = {},
  ) {}

  /** Closes the client that was connected with it. */
  async close(): Promise<void> {
    await this.connection?.close();
  }
}
