/** Carries out the studio's commands, however they arrived. */

import path from 'node:path';
import { checkConfig } from '../config/serve.js';
import { starter } from '../config/starter.js';
import { asError } from '../errors.js';
import { callRegistry, RegistryError } from '../registry.js';
import type { Command, Params, Result, StudioAnswer, StudioRequest } from './api.js';
import { loadDraft, saveDraft } from './draft.js';
import { connectChild, Sessions } from './sessions.js';
import { connectTrial } from './trial.js';

/** The folder of the built pages. */
export const PAGES = path.join(__dirname, 'pages');

/** No installed server can have this id. */
const TRIAL = ':trial';

export interface HostOptions {
  /** The absolute path of the Node.js that runs servers, here and in clients' config files. */
  node: string;
  /** The registry's folder. By default `MCP_SDK_HOME`, else the platform's data folder. */
  home?: string;
}

export interface Host {
  answer(request: StudioRequest): Promise<StudioAnswer>;
  /** Stops every server that the studio started. */
  close(): Promise<void>;
}

type Handlers = {
  [Name in Command]: (params: Params<Name>) => Result<Name> | Promise<Result<Name>>;
};

export function createHost({ node, home }: HostOptions): Host {
  const launcher: [string, string] = [node, path.join(__dirname, '..', 'cli.js')];
  const sessions = new Sessions();
  const steps = new Map<string, string[]>();
  const registry = <T>(method: string, params = {}, onProgress?: (step: string) => void) =>
    callRegistry<T>({ ...params, method, home }, onProgress);
  const folder = (): Promise<string> => registry('home');

  const handlers: Handlers = {
    search: (params) => registry('search', params),
    installed: () => registry('installed'),
    plan: (params) => registry('plan', params),
    async install(params) {
      const taken: string[] = [];
      steps.set(params.id, taken);
      try {
        // It would go on with its earlier settings and permissions.
        await sessions.stop(params.id);
        return await registry('installReviewed', params, (step) => taken.push(step));
      } finally {
        steps.delete(params.id);
      }
    },
    progress: ({ id }) => steps.get(id) ?? [],
    uninstall: (params) => sessions.stop(params.id).then(() => registry('uninstall', params)),
    checkUpdates: () => registry('checkUpdates'),
    review: (params) => registry('review', params),
    approve: (params) => sessions.stop(params.id).then(() => registry('approve', params)),
    audit: (params) => registry('audit', params),
    addToClient: (params) => registry('addToClient', { ...params, launcher }),

    start: ({ id }) =>
      sessions.start(id, async (launch) =>
        connectChild([...launcher, 'run', '--home', await folder(), '--', id], launch),
      ),
    stop: ({ id }) => sessions.stop(id),
    sessions: () => sessions.status(),
    offer: ({ id }) => sessions.offer(id),
    callTool: async ({ id, name, args }) => (await sessions.client(id)).callTool(name, args),
    readResource: async ({ id, uri }) => (await sessions.client(id)).readResource(uri),
    getPrompt: async ({ id, name, args }) => (await sessions.client(id)).getPrompt(name, args),

    check: ({ text }) => checkConfig(text),
    async test({ text }) {
      const config = await checkConfig(text);
      await sessions.start(TRIAL, (launch) =>
        connectTrial(config, launcher, process.cwd(), launch),
      );
      return TRIAL;
    },
    starter: async ({ text, language }) => starter(await checkConfig(text), language),
    loadDraft: async () => loadDraft(await folder()),
    saveDraft: async ({ draft }) => saveDraft(await folder(), draft),
  };

  return {
    async answer(request) {
      try {
        const { command, params = {} } = request;
        if (!Object.hasOwn(handlers, command)) {
          throw new RegistryError('invalid', `There is no command ${JSON.stringify(command)}`);
        }
        return { result: (await handlers[command as Command](params as never)) ?? null };
      } catch (error) {
        const kind = error instanceof RegistryError ? error.kind : 'failed';
        return { error: { kind, message: asError(error).message } };
      }
    },
    close: () => sessions.stopAll(),
  };
}
