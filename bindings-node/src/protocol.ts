/** The protocol's own data, as the latest revision has it. */

export type JsonObject = Record<string, unknown>;
export type Role = 'user' | 'assistant';
export type LogLevel =
  'debug' | 'info' | 'notice' | 'warning' | 'error' | 'critical' | 'alert' | 'emergency';

export interface ErrorObject {
  code: number;
  message: string;
  data?: unknown;
}

export interface JSONRPCMessage {
  jsonrpc: '2.0';
  id?: string | number | null;
  method?: string;
  params?: JsonObject;
  result?: JsonObject;
  error?: ErrorObject;
}

export interface Icon {
  src: string;
  mimeType?: string;
  sizes?: string[];
  theme?: 'light' | 'dark';
}

export interface Implementation {
  name: string;
  version: string;
  title?: string;
  description?: string;
  websiteUrl?: string;
  icons?: Icon[];
}

export interface ClientCapabilities {
  elicitation?: { form?: JsonObject; url?: JsonObject };
  sampling?: { context?: JsonObject; tools?: JsonObject };
  roots?: JsonObject;
  extensions?: Record<string, JsonObject>;
  experimental?: Record<string, JsonObject>;
}

export interface Annotations {
  audience?: Role[];
  priority?: number;
  lastModified?: string;
}

export interface ToolAnnotations {
  title?: string;
  readOnlyHint?: boolean;
  destructiveHint?: boolean;
  idempotentHint?: boolean;
  openWorldHint?: boolean;
}

export type ResourceContents = { uri: string; mimeType?: string; _meta?: JsonObject } & (
  | { text: string }
  | { blob: string }
);

export type ContentBlock = { annotations?: Annotations; _meta?: JsonObject } & (
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'resource'; resource: ResourceContents }
  | { type: 'resource_link'; uri: string; name: string; description?: string; mimeType?: string }
);

export interface CallToolResult {
  content: ContentBlock[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: JsonObject;
}

export interface ReadResourceResult {
  contents: ResourceContents[];
  ttlMs?: number;
  cacheScope?: 'public' | 'private';
  _meta?: JsonObject;
}

export interface GetPromptResult {
  description?: string;
  messages: { role: Role; content: ContentBlock }[];
  _meta?: JsonObject;
}

export type ElicitResult<Content = JsonObject> =
  { action: 'accept'; content: Content } | { action: 'decline' | 'cancel'; content?: undefined };

export type SamplingContent =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'tool_use'; id: string; name: string; input: JsonObject }
  | { type: 'tool_result'; toolUseId: string; content: ContentBlock[]; isError?: boolean };

export interface SamplingParams {
  /** A string is one message from the user. */
  messages: string | { role: Role; content: SamplingContent | SamplingContent[] }[];
  /** @default 1024 */
  maxTokens?: number;
  systemPrompt?: string;
  temperature?: number;
  stopSequences?: string[];
  modelPreferences?: JsonObject;
  includeContext?: 'none' | 'thisServer' | 'allServers';
  metadata?: JsonObject;
  tools?: { name: string; description?: string; inputSchema: JsonObject }[];
  toolChoice?: { mode?: 'auto' | 'required' | 'none' };
}

export interface SamplingResult {
  role: Role;
  content: SamplingContent | SamplingContent[];
  model: string;
  stopReason?: string;
}

export interface Root {
  uri: string;
  name?: string;
}
