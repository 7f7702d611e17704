/** Questions for the client, as a handler writes them. */

import { McpError } from './errors.js';
import { addon } from './native.js';
import type { ErrorObject, SamplingParams } from './protocol.js';
import type { ReadSchema, Schema } from './schema.js';
import { describeIssues, readSchema } from './schema.js';

export interface FormParams<Form extends Schema = Schema> {
  mode?: 'form';
  message: string;
  requestedSchema?: Form;
}

export interface UrlParams {
  mode: 'url';
  message: string;
  url: string;
}

export type InputRequest =
  | { method: 'elicitation/create'; params: FormParams | UrlParams }
  | { method: 'sampling/createMessage'; params: SamplingParams }
  | { method: 'roots/list'; params?: Record<string, never> };

/** What {@link inputRequired} gives. */
export class InputRequired {
  readonly #json: string;

  /** @internal */
  constructor(json: string) {
    this.#json = json;
  }

  /** @internal */
  get json(): string {
    return this.#json;
  }
}

/**
 * Return this from a handler to ask without waiting. The handler runs again from its start, with
 * the answers in `ctx.inputResponses` under the same keys, and `state` in `ctx.state`.
 */
export function inputRequired(wanted: {
  requests?: Record<string, InputRequest>;
  state?: unknown;
}): InputRequired {
  const requests = Object.entries(wanted.requests ?? {}).map(([key, request]) => [
    key,
    encode(request)[0],
  ]);
  return new InputRequired(
    JSON.stringify({ requests: Object.fromEntries(requests), state: wanted.state }),
  );
}

/** @internal A request in the engine's form, and the library's check of a form's answer. */
export function encode(
  request: InputRequest,
): [encoded: object, validate?: ReadSchema['validate']] {
  const form = (request.params as FormParams | undefined)?.requestedSchema;
  if (!form) return [request];
  const { json, validate } = readSchema(form, 'input');
  const params = { ...request.params, requestedSchema: json };
  return [{ method: request.method, params, generated: Boolean(validate) }, validate];
}

const native = addon as unknown as { unfitAnswer(problem: string): string };

/** @internal For an answer that the form's own library refuses. */
export function unfitAnswer(issues: Parameters<typeof describeIssues>[0]): McpError {
  const problems = describeIssues(issues).map(({ path, message }) => `${path}: ${message}`);
  const { code, message }: ErrorObject = JSON.parse(native.unfitAnswer(problems.join('; ')));
  return new McpError(code, message);
}
