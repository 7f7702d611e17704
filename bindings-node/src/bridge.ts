/** Runs the engine on the JavaScript thread: events come out in batches, outcomes go in as one. */

import { AsyncResource } from 'node:async_hooks';
import type { Engine, EngineEvent, OutcomeType, Watcher } from './native.js';
import { addon, EventType } from './native.js';

const MAX_OUTCOMES = 256;
const MAX_OUTCOME_TEXT = 1 << 16;
const MAX_TIMER_DELAY = 2 ** 31 - 1;

/** A connection whose bytes JavaScript moves. */
export interface Link {
  head?(status: number, headers: Record<string, string>): void;
  /** The bytes are a Latin-1 string. */
  write(bytes: string): void;
  end(): void;
  abort?(): void;
}

export class Bridge {
  readonly #engine: Engine;
  readonly #onEvent: (event: EngineEvent, raw: string) => void;
  #links = new Map<number, Link>();
  readonly #records = new Float64Array(MAX_OUTCOMES * 4);
  #count = 0;
  #texts = '';
  #isTurnDue = false;
  #isLateTurnDue = false;
  #timer: NodeJS.Timeout | undefined;
  #watcher: Watcher | undefined;
  #onFinished: (() => void) | undefined;
  #onDrained: (() => void) | undefined;

  constructor(engine: Engine, onEvent: (event: EngineEvent, raw: string) => void) {
    this.#engine = engine;
    this.#onEvent = onEvent;
  }

  /** The engine, for giving it input. What follows from that is handled before the loop goes on. */
  get engine(): Engine {
    this.#scheduleTurn();
    return this.#engine;
  }

  /** The same, but handled once the loop has read every ready socket, so that they share a turn. */
  get engineForSocket(): Engine {
    if (!this.#isLateTurnDue) setImmediate(this.#lateTurn);
    this.#isLateTurnDue = true;
    return this.#engine;
  }

  submit(call: number, isMiddleware: boolean, type: OutcomeType, given: string): void {
    // An error's `message` can be anything, and a wrong length would shift every later outcome.
    const text = String(given);
    const at = this.#count++ * 4;
    this.#records[at] = call;
    this.#records[at + 1] = Number(isMiddleware);
    this.#records[at + 2] = type;
    this.#records[at + 3] = text.length;
    this.#texts += text;
    if (this.#count === MAX_OUTCOMES || this.#texts.length > MAX_OUTCOME_TEXT) this.#submitAll();
    this.#scheduleTurn();
  }

  /** Sends the output of `io` to `link`, until that ends. */
  connect(io: number, link: Link): void {
    this.#links.set(io, link);
  }

  /** The peer of a link has gone. */
  disconnect(io: number): void {
    if (this.#unlink(io)) this.engine.closed(io);
  }

  /** Runs the driver that the engine has attached, and resolves when that has finished. */
  drive(): Promise<void> {
    this.#watcher = new addon.Watcher(this.engine.descriptor(), () => this.#turn(true, false));
    return new Promise((resolve) => {
      this.#onFinished = resolve;
    });
  }

  /** Shuts the engine down, and resolves when its calls have ended. */
  drain(): Promise<void> {
    this.engine.shutdown();
    return new Promise((resolve) => {
      this.#onDrained = resolve;
    });
  }

  /**
   * From a promise job, `nextTick` runs once all such jobs have. So handlers that end together are
   * submitted together, and questions that are awaited together go out in one round.
   */
  #scheduleTurn(): void {
    if (this.#isTurnDue) return;
    this.#isTurnDue = true;
    queueMicrotask(this.#afterJobs);
  }

  readonly #afterJobs = (): void => process.nextTick(this.#dueTurn);

  /** Bound, so that no handler inherits the `AsyncLocalStorage` of the request that caused a turn. */
  readonly #dueTurn = AsyncResource.bind((): void => {
    this.#isTurnDue = false;
    this.#turn(false, false);
  });

  readonly #lateTurn = AsyncResource.bind((): void => {
    this.#isLateTurnDue = false;
    this.#turn(false, false);
  });

  #submitAll(): void {
    const [count, texts] = [this.#count, this.#texts];
    this.#count = 0;
    this.#texts = '';
    this.#engine.submit(this.#records, count, texts);
  }

  #turn(reads: boolean, timerFired: boolean): void {
    if (this.#count > 0) this.#submitAll();
    const batch = this.#engine.turn(reads, timerFired);
    if (batch) {
      for (const event of JSON.parse(batch[0]) as EngineEvent[]) this.#handle(event, batch[1]);
    }
    // The engine's deadlines keep the process alive only while someone waits on them.
    if (this.#links.size > 0 || this.#onDrained) this.#timer?.ref();
    else this.#timer?.unref();
  }

  #unlink(io: number): boolean {
    const wasLinked = this.#links.delete(io);
    // V8 chains a map's outgrown tables, so an old map keeps ended links until a full collection.
    if (this.#links.size === 0) this.#links = new Map();
    return wasLinked;
  }

  /** A link writes to another program's response, which may be in any state. */
  #tell(io: number, act: (link: Link) => void): void {
    const link = this.#links.get(io);
    try {
      if (link) act(link);
    } catch (error) {
      this.disconnect(io);
      link?.abort?.();
      this.#onEvent([EventType.Diagnostic, `A response could not be written: ${error}`], '');
    }
  }

  #handle(event: EngineEvent, raw: string): void {
    switch (event[0]) {
      case EventType.Head:
        this.#tell(event[1], (link) => link.head?.(event[2], event[3]));
        break;
      case EventType.Write:
        this.#tell(event[1], (link) => link.write(raw.slice(event[2], event[3])));
        break;
      case EventType.End:
      case EventType.Abort:
        this.#tell(event[1], (link) => (event[0] === EventType.End ? link.end() : link.abort?.()));
        this.#unlink(event[1]);
        break;
      case EventType.More:
        this.#scheduleTurn();
        break;
      case EventType.WakeIn:
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#turn(true, true), Math.min(event[1], MAX_TIMER_DELAY));
        break;
      case EventType.Drained:
        this.#onDrained?.();
        this.#onDrained = undefined;
        break;
      case EventType.Finished:
        this.#watcher?.close();
        this.#engine.detach();
        this.#onFinished?.();
        break;
      default:
        this.#onEvent(event, raw);
    }
  }
}
