/** The servers that the studio has started, and its client of each. */

import { Client } from '../client/index.js';
import { asError } from '../errors.js';
import type { Offer, SessionStatus } from './api.js';

const LOG_CHARACTERS = 32_000;

/** What a way of starting a server is given. */
export interface Launch {
  log(text: string): void;
  /** Aborts when the server is to stop. */
  signal: AbortSignal;
  /** Has stopping wait for this too. */
  defer(cleanUp: () => Promise<unknown>): void;
}

interface Session extends SessionStatus {
  client: Promise<Client>;
  stop(): Promise<void>;
}

export class Sessions {
  readonly #sessions = new Map<string, Session>();

  /** Replaces the session of that id. */
  async start(id: string, connect: (launch: Launch) => Promise<Client>): Promise<void> {
    const earlier = this.stop(id);
    const stopping = new AbortController();
    const cleanUps: (() => Promise<unknown>)[] = [];
    const launch: Launch = {
      log(text) {
        session.log = (session.log + text).slice(-LOG_CHARACTERS);
      },
      signal: stopping.signal,
      defer: (cleanUp) => cleanUps.unshift(cleanUp),
    };
    let stopped: Promise<void> | undefined;
    const end = async (state: SessionStatus['state']): Promise<void> => {
      session.state = state;
      stopping.abort();
      await (await session.client.catch(() => undefined))?.close();
      for (const cleanUp of cleanUps) await cleanUp();
    };
    const session: Session = {
      state: 'starting',
      log: '',
      client: earlier.then(() => connect(launch)),
      stop: () => (stopped ??= end('stopped')),
    };
    this.#sessions.set(id, session);
    try {
      const client = await session.client;
      client.onerror = (error) => launch.log(`${error.message}\n`);
      client.onclose = () => {
        stopped ??= end('failed');
      };
      if (!stopped) session.state = 'running';
    } catch (cause) {
      stopped ??= end('failed');
      await stopped;
      throw new Error(`${asError(cause).message}\n${session.log.slice(-2000)}`.trim(), { cause });
    }
  }

  async stop(id: string): Promise<void> {
    await this.#sessions.get(id)?.stop();
  }

  async stopAll(): Promise<void> {
    await Promise.all(Array.from(this.#sessions.values(), (session) => session.stop()));
  }

  status(): Record<string, SessionStatus> {
    const entries = Array.from(this.#sessions, ([id, { state, log }]) => [id, { state, log }]);
    return Object.fromEntries(entries);
  }

  client(id: string): Promise<Client> {
    const session = this.#sessions.get(id);
    if (session?.state !== 'running') throw new Error('The server is not running');
    return session.client;
  }

  async offer(id: string): Promise<Offer> {
    const client = await this.client(id);
    const { server } = client;
    const { tools, resources, prompts } = server.capabilities;
    const templates = async (): Promise<Offer['resources']> => {
      try {
        return (await client.listResourceTemplates()).resourceTemplates;
      } catch (error) {
        // The capability does not say whether a server has this method.
        if ((error as { code?: number }).code === -32601) return [];
        throw error;
      }
    };
    return {
      server,
      tools: tools ? (await client.listTools()).tools : [],
      resources: resources
        ? [...(await client.listResources()).resources, ...(await templates())]
        : [],
      prompts: prompts ? (await client.listPrompts()).prompts : [],
    };
  }
}

export function connectChild(
  [command, ...args]: [string, ...string[]],
  { log, signal }: Launch,
): Promise<Client> {
  return Client.connect({ command, args, env: process.env, stderr: log }, { signal });
}
