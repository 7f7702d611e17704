import { handled } from './errors.js';
import { decodeRaw } from './native.js';
import type { Principal } from './options.js';
import type {
  ClientCapabilities,
  ElicitResult,
  Implementation,
  JsonObject,
  LogLevel,
  Root,
  SamplingParams,
  SamplingResult,
} from './protocol.js';
import type { FormParams, InputRequest, UrlParams } from './questions.js';
import { encode, unfitAnswer } from './questions.js';
import type { Run } from './run.js';
import type { Infer, Schema, Untyped } from './schema.js';

interface Details {
  protocolVersion: string;
  sessionId?: string;
  principal?: Principal;
  clientInfo?: Implementation;
  clientCapabilities: ClientCapabilities;
  message: { method: string; params?: JsonObject | null };
  omitsArguments?: true;
}

export interface Elicit {
  /** Shows the user a form. Its fields are strings, numbers, booleans and choices. */
  <Form extends Schema>(message: string, form?: Form): Promise<ElicitResult<Infer<Form>>>;
  <Form extends Schema>(params: FormParams<Form>): Promise<ElicitResult<Infer<Form>>>;
  /** Sends the user to a page, for secrets and anything else that the client must not see. */
  (params: UrlParams): Promise<{ action: ElicitResult['action'] }>;
}

/**
 * One request, as its handler and middleware see it. Each part is made when it is first read, and
 * the functions work when destructured.
 */
export class Context {
  readonly #run: Run;
  #details: Details | undefined;

  /** @internal */
  constructor(run: Run) {
    this.#run = run;
  }

  get #request(): Details {
    if (!this.#details) {
      this.#details = JSON.parse(decodeRaw(this.#run.rawContext)) as Details;
      const { params } = this.#details.message;
      if (params && this.#details.omitsArguments) params.arguments = this.#run.arguments;
    }
    return this.#details;
  }

  /** Aborts when the client cancels or goes away, and when the call times out. */
  get signal(): AbortSignal {
    return this.#run.signal;
  }

  get method(): string {
    return this.#request.message.method;
  }

  /**
   * The request's. In a handler, their `arguments` may be the object that it was given. Middleware
   * has a copy: changing that has no effect on the call.
   */
  get params(): Readonly<Untyped> {
    return this.#request.message.params ?? {};
  }

  /** The request's `_meta`. */
  get meta(): Readonly<JsonObject> {
    return this.params._meta ?? {};
  }

  get protocolVersion(): string {
    return this.#request.protocolVersion;
  }

  /** Who authenticated this request, where auth is set. */
  get principal(): Principal | undefined {
    return this.#request.principal;
  }

  /** What the client says about itself. Nothing has verified it. */
  get client(): Partial<Implementation> & { capabilities: ClientCapabilities } {
    return { ...this.#request.clientInfo, capabilities: this.#request.clientCapabilities };
  }

  /** The id of the stream or legacy session; a modern request over HTTP has none. */
  get sessionId(): string | undefined {
    return this.#request.sessionId;
  }

  /** The checked answers to the `inputRequired` that the handler returned last. */
  get inputResponses(): Untyped | undefined {
    return this.#run.inputs?.inputResponses;
  }

  /** The `state` of that `inputRequired`. The client could neither read nor change it. */
  get state(): unknown {
    return this.#run.inputs?.state;
  }

  /** Reports progress, if the client asked for it. `done` must grow from call to call. */
  get progress(): (done: number, total?: number, message?: string) => void {
    return (done, total, message) => this.#run.engine.progress(this.#run.id, done, total, message);
  }

  /** Sends a log message, if the client wants this level. */
  get log(): (level: LogLevel, data: unknown) => void {
    return (level, data) =>
      this.#run.engine.log(this.#run.id, level, JSON.stringify(data) ?? 'null');
  }

  /**
   * Frees the HTTP connection during long work; the client comes back for the result. Only
   * 2025-11-25 sessions can, and for others nothing happens.
   */
  get closeStream(): () => void {
    return () => this.#run.engine.closeStream(this.#run.id);
  }

  /** Asks the user. Like `sample` and `roots`, it rejects with an `McpError` if the client cannot. */
  get elicit(): Elicit {
    return ((first: string | FormParams | UrlParams, requestedSchema?: Schema) => {
      const params = typeof first === 'string' ? { message: first, requestedSchema } : first;
      return handled(this.#ask({ method: 'elicitation/create', params }));
    }) as Elicit;
  }

  /** Asks the client's model. */
  get sample(): (prompt: string | SamplingParams) => Promise<SamplingResult> {
    return (prompt) => {
      const params = typeof prompt === 'string' ? { messages: prompt } : prompt;
      return handled(
        this.#ask({ method: 'sampling/createMessage', params }) as Promise<SamplingResult>,
      );
    };
  }

  /** Asks for the folders that the client works in. */
  get roots(): () => Promise<Root[]> {
    return () => handled(this.#ask({ method: 'roots/list' }).then(({ roots }) => roots));
  }

  async #ask(request: InputRequest): Promise<Untyped> {
    const [question, validate] = encode(request);
    const answer = (await this.#run.ask(JSON.stringify(question))) as Untyped;
    if (!validate || answer.action !== 'accept') return answer;
    const checked = await validate(answer.content);
    if (!checked.issues) return { ...answer, content: checked.value };
    throw unfitAnswer(checked.issues);
  }
}
