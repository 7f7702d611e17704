/** A config's entries as the builder takes them, and what their templates mean. */

import type { JsonObject } from '../protocol.js';
import type { HandlerConfig, ServerConfig } from './format.js';

export interface Definition {
  kind: 'tool' | 'resource' | 'resourceTemplate' | 'prompt';
  members: JsonObject;
  handler: HandlerConfig;
  /** The arguments that a template can name. */
  names: string[];
}

export function definitionsOf(config: ServerConfig): Definition[] {
  const { tools = [], resources = [], prompts = [] } = config;
  return [
    ...tools.map(({ handler, ...members }): Definition => {
      const names = Object.keys(members.inputSchema?.properties ?? {});
      return { kind: 'tool', members, handler, names };
    }),
    ...resources.map(({ handler, uri, ...members }): Definition => {
      if (!uri.includes('{')) {
        return { kind: 'resource', members: { uri, ...members }, handler, names: [] };
      }
      const names = Array.from(uri.matchAll(/\{[+#./;?&]?([^{}]*)\}/g))
        .flatMap(([, list = '']) => list.split(','))
        .map((variable) => variable.replace(/[*:].*/, ''));
      return {
        kind: 'resourceTemplate',
        members: { uriTemplate: uri, ...members },
        handler,
        names,
      };
    }),
    ...prompts.map(({ handler, ...members }): Definition => {
      const names = (members.arguments ?? []).map(({ name }) => name);
      return { kind: 'prompt', members, handler, names };
    }),
  ];
}

export type Piece = string | { argument: string };

/** `{{name}}` stands for a declared argument. Everything else is text. */
export function splitTemplate(template: string, names: string[]): Piece[] {
  const pieces: Piece[] = [];
  let end = 0;
  for (const { 0: placeholder, 1: inside = '', index } of template.matchAll(/\{\{([^{}]*)\}\}/g)) {
    if (!names.includes(inside.trim())) continue;
    pieces.push(template.slice(end, index), { argument: inside.trim() });
    end = index + placeholder.length;
  }
  return [...pieces, template.slice(end)].filter((piece) => piece !== '');
}

export function fillTemplate(pieces: Piece[], args: JsonObject): string {
  const fill = (piece: Piece): string => {
    if (typeof piece === 'string') return piece;
    const value = Object.hasOwn(args, piece.argument) ? args[piece.argument] : null;
    if (value === null) return '';
    return typeof value === 'string' ? value : JSON.stringify(value);
  };
  return pieces.map(fill).join('');
}
