/** All that the studio's pages can ask of their host, over HTTP or Electron's IPC. */

import type {
  ListedPrompt,
  ListedResource,
  ListedResourceTemplate,
  ListedTool,
  ServerDescription,
} from '../client/types.js';
import type { AuthConfig, ServerConfig } from '../config/format.js';
import type { StarterLanguage } from '../config/starter.js';
import type {
  CallToolResult,
  GetPromptResult,
  JsonObject,
  ReadResourceResult,
} from '../protocol.js';
import type {
  CatalogServer,
  InstalledServer,
  InstallOptions,
  ServerPermissions,
  ServerUpdate,
} from '../registry.js';

export type InstallRequest = Omit<InstallOptions, 'approve' | 'onProgress'>;
export type Finding = InstalledServer['findings'][number];
export type ClientName = 'claude-desktop' | 'claude-code' | 'cursor' | 'vscode';

export interface Plan {
  package: CatalogServer['package'];
  reviewed: boolean;
  permissions: ServerPermissions;
  widens: boolean;
  sandbox: { name: string | null; gaps: string[] };
}

export interface Review {
  changes: { tool: string; kind: 'added' | 'changed' | 'removed'; diff: string }[];
  findings: Finding[];
  /** Sent back to approve them. */
  tools: JsonObject[];
}

export interface Offer {
  server: ServerDescription;
  tools: ListedTool[];
  resources: (ListedResource | ListedResourceTemplate)[];
  prompts: ListedPrompt[];
}

export interface SessionStatus {
  state: 'starting' | 'running' | 'stopped' | 'failed';
  /** The end of the server's standard error. */
  log: string;
}

export interface DraftParameter {
  name: string;
  description: string;
  required: boolean;
  /** All of its schema but the description. */
  schema: JsonObject | boolean;
}

export interface DraftItem {
  kind: 'tool' | 'resource' | 'prompt';
  name: string;
  description: string;
  uri: string;
  mimeType: string;
  parameters: DraftParameter[];
  /** What an imported input schema has beside its parameters. */
  schema: JsonObject;
  handler: { type: 'template' | 'module'; template: string; module: string; export: string };
}

/** The builder's form. Unlike a config, it may be half written. */
export interface Draft {
  name: string;
  version: string;
  description: string;
  instructions: string;
  transport: { type: 'stdio' | 'http'; host: string; port: number | null };
  auth: { type: AuthConfig['type'] | 'none'; username: string; secretEnv: string };
  items: DraftItem[];
}

type Id = { id: string };
type Nothing = Record<string, never>;

export interface Commands {
  search(params: { query: string }): CatalogServer[];
  installed(params: Nothing): InstalledServer[];
  plan(params: Id & { request: InstallRequest }): Plan;
  /** Where tools have changed or look suspicious, it gives a review until `tools` approves it. */
  install(
    params: Id & { request: InstallRequest; approved: ServerPermissions; tools?: JsonObject[] },
  ): { review: Review | null };
  /** The steps of the install that is under way. */
  progress(params: Id): string[];
  uninstall(params: Id & { purge: boolean }): unknown;
  checkUpdates(params: Nothing): ServerUpdate[];
  review(params: Id): Review;
  approve(params: Id & { tools: JsonObject[] }): unknown;
  audit(params: Id): (Finding & { time: string })[];
  /** Gives the file that it edited. */
  addToClient(params: Id & { client: ClientName }): string;

  start(params: Id): unknown;
  stop(params: Id): unknown;
  sessions(params: Nothing): Record<string, SessionStatus>;
  offer(params: Id): Offer;
  callTool(params: Id & { name: string; args: JsonObject }): CallToolResult;
  readResource(params: Id & { uri: string }): ReadResourceResult;
  getPrompt(params: Id & { name: string; args: Record<string, string> }): GetPromptResult;

  check(params: { text: string }): ServerConfig;
  /** Starts a config, and gives the id of its session. */
  test(params: { text: string }): string;
  starter(params: { text: string; language: StarterLanguage }): string;
  loadDraft(params: Nothing): Draft | null;
  saveDraft(params: { draft: Draft }): unknown;
}

export type Command = keyof Commands;
export type Params<Name extends Command> = Parameters<Commands[Name]>[0];
export type Result<Name extends Command> = ReturnType<Commands[Name]>;

export interface StudioRequest {
  command: string;
  params?: unknown;
}

/** A failure is a value, since Electron keeps little of a thrown error. */
export type StudioAnswer = { result: unknown } | { error: { kind: string; message: string } };
