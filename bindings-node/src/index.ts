import { MCPServerBuilder } from './builder.js';
import { addon } from './native.js';
import type { AuthType, ServerOptions, TransportType } from './options.js';
import type { MCPServer } from './server.js';
import { MCPHttpServer, MCPStdioServer } from './server.js';

export { MCPServerBuilder } from './builder.js';
export type { ClientErrorKind } from './client/error.js';
export { Client, ClientError } from './client/index.js';
export type * from './client/types.js';
export type { Context, Elicit } from './context.js';
export type {
  Completer,
  MethodDefinition,
  PromptDefinition,
  ResourceDefinition,
  ResourceTemplateDefinition,
  ToolDefinition,
} from './definitions.js';
export { McpError, ToolError } from './errors.js';
export type * from './options.js';
export type * from './protocol.js';
export type { FormParams, InputRequest, InputRequired, UrlParams } from './questions.js';
export { inputRequired } from './questions.js';
export type * from './registry.js';
export { CommunityRegistry, RegistryError } from './registry.js';
export type { Infer, Schema, StandardSchema } from './schema.js';
export { MCPHttpServer, MCPServer, MCPStdioServer } from './server.js';

export type { OpenTelemetryApi } from './tracing.js';
export { tracing } from './tracing.js';
export type { FetchHandler, NodeHandler } from './transports/mount.js';

const revisions = addon.revisions();

/** The first revision. A server speaks all of {@link SUPPORTED_PROTOCOL_VERSIONS} at once. */
export const PROTOCOL_VERSION = '2024-11-05';
export const LATEST_PROTOCOL_VERSION: string = revisions[0];
/** Newest first. */
export const SUPPORTED_PROTOCOL_VERSIONS: readonly string[] = revisions;
export const AUTH_TYPES: readonly AuthType[] = ['bearer', 'api-key', 'basic', 'custom'];
export const TRANSPORT_TYPES: readonly TransportType[] = ['http', 'stdio'];

export function createServer(options: ServerOptions = {}): MCPServer {
  return new MCPServerBuilder().from(options).build();
}

export function createHttpServer(options: ServerOptions = {}): MCPHttpServer {
  return new MCPHttpServer(options);
}

export function createStdioServer(options: ServerOptions = {}): MCPStdioServer {
  return new MCPStdioServer(options);
}
