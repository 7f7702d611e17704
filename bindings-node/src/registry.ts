import { addon } from './native.js';

/** Every server can also read the system's programs and its package, and write its data folder. */
export interface ServerPermissions {
  files: { path: string; access: 'read-only' | 'read-write' }[];
  /** All of it or none, loopback included. */
  network: boolean;
  /** The names of the variables that its entry sets. */
  environment: string[];
}

export interface ServerSetting {
  name: string;
  description: string;
  required: boolean;
  secret: boolean;
  repeated: boolean;
  /** Whether it names a file or a folder. */
  path: boolean;
  default: string | null;
  choices: string[];
}

export interface CatalogServer {
  id: string;
  name: string;
  title: string;
  description: string;
  version: string;
  /** Whether it is one of the built-in entries. */
  reviewed: boolean;
  transport: 'stdio';
  package: { registry: 'npm' | 'pypi'; name: string; version: string };
  settings: ServerSetting[];
  /** Each path is a placeholder that names its setting: `{folders}`. */
  permissions: ServerPermissions;
  /** The installed version. */
  installed: string | null;
}

export interface InstalledServer {
  id: string;
  title: string;
  version: string;
  /** Whether it is a built-in entry, at the version that the entry pins. */
  reviewed: boolean;
  /** What was set, with secrets withheld. */
  config: Record<string, string | string[]>;
  permissions: ServerPermissions;
  tools: string[];
  /** Tools that wait for `mcp-sdk approve`. */
  blocked: string[];
  findings: { kind: string; tool: string | null; detail: string }[];
  /** The folder that outlives updates. */
  data: string;
  /** The client config files that launch it. */
  clients: string[];
  /** Every package that came with it, as `name@version`. */
  resolved: string[];
}

/** For a server that is installed, whatever is left out stays as it is. */
export interface InstallOptions {
  /** Settings by name. `null` unsets one. */
  config?: Record<string, string | number | boolean | string[] | null>;
  /** Asked before anything is downloaded. Only `true` lets the install go on. */
  approve?: (permissions: ServerPermissions) => boolean | Promise<boolean>;
  /** An exact version or `latest`. By default the catalog's. */
  version?: string;
  /** Grants beyond what the entry declares. */
  allow?: { read?: string[]; write?: string[]; network?: boolean };
  /** Consent to run the server where there is no sandbox. */
  allowUnsandboxed?: boolean;
  onProgress?: (step: string) => void;
}

export interface ServerUpdate {
  id: string;
  installed: string;
  catalog: string;
  /** What npm or pip has. `null` comes with an `error`. */
  latest: string | null;
  outdated: boolean;
  error: string | null;
}

export interface RefreshResult {
  /** False when the registry could not be read. The earlier entries then stay. */
  updated: boolean;
  entries: number;
  skipped: number;
  error: string | null;
}

export class RegistryError extends Error {
  override name = 'RegistryError';

  constructor(
    readonly kind: 'not-found' | 'invalid' | 'refused' | 'busy' | 'unsupported' | 'failed',
    message: string,
  ) {
    super(message);
  }
}

const native = addon as unknown as {
  callRegistry(call: string, receive: (message: string) => void): void;
};

/** Finds and installs MCP servers. It shares its folder with the `mcp-sdk` command. */
export class CommunityRegistry {
  readonly #home: string | undefined;

  /** `home` defaults to `MCP_SDK_HOME`, else the platform's data folder. */
  constructor(options: { home?: string } = {}) {
    this.#home = options.home;
  }

  getAll(): Promise<CatalogServer[]> {
    return this.search('');
  }

  /** The servers that match every word, in English or Chinese. */
  search(query: string): Promise<CatalogServer[]> {
    return this.#call({ method: 'search', query });
  }

  getDetail(id: string): Promise<CatalogServer> {
    return this.#call({ method: 'detail', id });
  }

  /** Installs or updates a server, or changes its settings. */
  async install(id: string, options: InstallOptions = {}): Promise<InstalledServer> {
    const { approve, onProgress, ...request } = options;
    let approved: ServerPermissions | undefined;
    if (approve) {
      const plan = { method: 'plan', id, request };
      approved = (await this.#call<{ permissions: ServerPermissions }>(plan)).permissions;
      if ((await approve(structuredClone(approved))) !== true) {
        throw new RegistryError('refused', `The permissions of ${id} were not approved`);
      }
    }
    return this.#call({ method: 'install', id, request, approved }, onProgress);
  }

  /** The server's data stays, unless `purge` is set. */
  uninstall(
    id: string,
    options: { purge?: boolean } = {},
  ): Promise<{ id: string; removed: boolean }> {
    return this.#call({ ...options, method: 'uninstall', id });
  }

  getInstalled(): Promise<InstalledServer[]> {
    return this.#call({ method: 'installed' });
  }

  /** Asks npm and pip about every installed server. */
  checkUpdates(): Promise<ServerUpdate[]> {
    return this.#call({ method: 'checkUpdates' });
  }

  /** Copies a registry's entries. `url` defaults to `MCP_SDK_REGISTRY_URL`, else the official one. */
  refresh(options: { url?: string } = {}): Promise<RefreshResult> {
    return this.#call({ ...options, method: 'refresh' });
  }

  #call<T>(call: object, onProgress?: (step: string) => void): Promise<T> {
    return callRegistry({ ...call, home: this.#home }, onProgress);
  }
}

/** @internal */
export function callRegistry<T>(call: object, onProgress?: (step: string) => void): Promise<T> {
  return new Promise((resolve, reject) => {
    native.callRegistry(JSON.stringify(call), (message) => {
      const { progress, result, error } = JSON.parse(message);
      if (progress !== undefined) onProgress?.(progress);
      else if (error) reject(new RegistryError(error.kind, error.message));
      else resolve(result);
    });
  });
}
