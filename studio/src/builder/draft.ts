/** Between the builder's form and the config file. */

import type { Draft, DraftItem, DraftParameter, Result } from '#api';
import type { JsonObject } from '#sdk';

type Config = Result<'check'>;
type Entry = NonNullable<Config['tools' | 'resources' | 'prompts']>[number];

export const KINDS = ['tool', 'resource', 'prompt'] as const;

export function emptyDraft(): Draft {
  return {
    name: 'my-server',
    version: '1.0.0',
    description: '',
    instructions: '',
    transport: { type: 'stdio', host: '127.0.0.1', port: 3000 },
    auth: { type: 'none', username: '', secretEnv: 'MCP_TOKEN' },
    items: [],
  };
}

/** `stem_1`, or the first name after it that is free. */
export function freeName(stem: string, taken: { name: string }[]): string {
  let number = 1;
  while (taken.some(({ name }) => name === `${stem}_${number}`)) number++;
  return `${stem}_${number}`;
}

export function newItem(kind: DraftItem['kind'], name: string): DraftItem {
  const isResource = kind === 'resource';
  return {
    kind,
    name,
    description: '',
    uri: isResource ? `notes://${name}` : '',
    mimeType: isResource ? 'text/plain' : '',
    parameters: [],
    schema: {},
    handler: { type: 'template', template: 'Hello', module: './handlers.js', export: name },
  };
}

/** A schema cannot hold two properties of one name, so the engine would never see the second. */
export function repeatedParameter({ items }: Draft): [item: string, parameter: string] | undefined {
  for (const { name, parameters } of items) {
    const names = parameters.map((parameter) => parameter.name);
    const repeated = names.find((each, index) => names.indexOf(each) !== index);
    if (repeated !== undefined) return [name, repeated];
  }
  return undefined;
}

const optional = (text: string): string | undefined => text || undefined;

function inputSchema({ parameters, schema }: DraftItem): JsonObject {
  const properties = parameters.map(({ name, description, schema }) => [
    name,
    description ? { ...(schema as JsonObject), description } : schema,
  ]);
  const required = [
    ...parameters.filter((each) => each.required).map(({ name }) => name),
    ...((schema.required as string[] | undefined) ?? []),
  ];
  return {
    type: 'object',
    properties: Object.fromEntries(properties),
    ...schema,
    required: required.length ? required : undefined,
  };
}

export function toConfig(draft: Draft): Config {
  function entries<Members>(kind: DraftItem['kind'], members: (item: DraftItem) => Members) {
    const items = draft.items.filter((item) => item.kind === kind);
    if (!items.length) return undefined;
    return items.map((item) => {
      const { type, template, ...module } = item.handler;
      const handler = type === 'template' ? { template } : module;
      return {
        name: item.name,
        description: optional(item.description),
        ...members(item),
        handler,
      };
    });
  }
  const { transport, auth } = draft;
  const isHttp = transport.type === 'http';
  const username = auth.type === 'basic' ? auth.username : undefined;
  return {
    format: 1,
    name: draft.name,
    version: optional(draft.version),
    description: optional(draft.description),
    instructions: optional(draft.instructions),
    transport: isHttp
      ? { type: 'http', host: optional(transport.host), port: transport.port ?? undefined }
      : { type: 'stdio' },
    auth:
      isHttp && auth.type !== 'none'
        ? { type: auth.type, username, secretEnv: auth.secretEnv }
        : undefined,
    tools: entries('tool', (item) => ({ inputSchema: inputSchema(item) })),
    resources: entries('resource', ({ uri, mimeType }) => ({ uri, mimeType: optional(mimeType) })),
    prompts: entries('prompt', ({ parameters }) => ({
      arguments: parameters.map(({ name, description, required }) => ({
        name,
        description: optional(description),
        required,
      })),
    })),
  };
}

function fromSchema(given: JsonObject = {}): Pick<DraftItem, 'parameters' | 'schema'> {
  const { properties = {}, required: listed, ...rest } = given;
  const required = (listed ?? []) as string[];
  const parameters = Object.entries(properties as Record<string, JsonObject | boolean>).map(
    ([name, property]): DraftParameter => {
      const common = { name, required: required.includes(name) };
      if (typeof property === 'boolean') return { ...common, description: '', schema: property };
      const { description = '', ...schema } = property;
      return { ...common, description: description as string, schema };
    },
  );
  const others = required.filter((name) => !parameters.some((each) => each.name === name));
  return { parameters, schema: { ...rest, required: others } };
}

export function fromConfig(config: Config): Draft {
  function item(kind: DraftItem['kind'], entry: Entry, members: Partial<DraftItem>): DraftItem {
    const { name, description = '', handler } = entry;
    const blank = newItem(kind, name);
    const type = 'template' in handler ? 'template' : 'module';
    return { ...blank, description, ...members, handler: { ...blank.handler, ...handler, type } };
  }
  const { name, version = '', description = '', instructions = '' } = config;
  const { tools = [], resources = [], prompts = [] } = config;
  const empty = emptyDraft();
  return {
    name,
    version,
    description,
    instructions,
    transport: { ...empty.transport, ...config.transport },
    auth: { ...empty.auth, ...config.auth },
    items: [
      ...tools.map((tool) => item('tool', tool, fromSchema(tool.inputSchema))),
      ...resources.map((each) =>
        item('resource', each, { uri: each.uri, mimeType: each.mimeType ?? '' }),
      ),
      ...prompts.map((prompt) => {
        const parameters = (prompt.arguments ?? []).map(
          ({ name, description = '', required = false }) => ({
            name,
            description,
            required,
            schema: {},
          }),
        );
        return item('prompt', prompt, { parameters });
      }),
    ],
  };
}
