import { ToolyardError } from "../base/index.ts";
import type { GenerationEvent, Notice } from "../model/index.ts";
import type { Listener } from "../redis/index.ts";
import type { LiveText } from "./live-text.ts";
import type { Records } from "./records.ts";
import { decodeEvent, withoutPieces } from "./stored-events.ts";
import type { Transitions } from "./transitions.ts";

const PAGE = 500;
/** A reader that is further behind than this reads the log instead, so a slow client holds no memory. */
const MAX_PUSHED = 64;
/** Pieces of `live` text pile up behind a slow client. It takes them in batches, so that they are never all frames at once. */
const MAX_BATCH = 10_000;

export interface EventBatch {
  /** The number of the first event. They count from 1, with no gaps, but pieces of `live` text have none. */
  first: number;
  events: GenerationEvent[];
  /** The log held no more when this was read. */
  caughtUp: boolean;
}

export interface FollowerDeps {
  transitions: Transitions;
  records: Pick<Records, "polledRoot">;
}

export interface FollowOptions {
  after: number;
  signal: AbortSignal;
  /** If it answers with a promise, the next batch waits for that. */
  hear(batch: EventBatch): Promise<void> | void;
  /** This process has just made the generation, and asked then to be told of its events. */
  fresh?: boolean;
  /** It also coordinates it, so text comes from memory, piece by piece. */
  live?: LiveText;
}

/**
 * One reader's place in an event log. Events come by notice, or are read where a notice was lost or left them out. Each
 * token passes through here, so it makes no promise unless it has to wait for Redis or for its reader.
 */
export class Follower implements Listener {
  readonly #deps: FollowerDeps;
  readonly #id: string;
  readonly #options: FollowOptions;
  /** The number of the last event that the reader has had, and the stored events that follow it. */
  #cursor: number;
  #arrived: unknown[] = [];
  #mustRead: boolean;
  /** What the last read found: the log had more, or it was complete. */
  #behind = false;
  #complete = false;
  /** The root's size at the last check, unless an event has come since. Each event adds to it. */
  #checkedBytes: number | undefined;
  /** The last check read nothing, so the coordinator may no longer know of this reader. */
  #isQuiet = false;
  #state: "idle" | "waiting" | "ended" = "idle";
  #settle: { resolve(): void; reject(error: unknown): void } | undefined;

  constructor(deps: FollowerDeps, id: string, options: FollowOptions) {
    this.#deps = deps;
    this.#id = id;
    this.#options = options;
    this.#cursor = options.after;
    this.#mustRead = !options.fresh;
  }

  run(): Promise<void> {
    const { live } = this.#options;
    // A read without `live` tells the next owner that someone waits for its text.
    if (live) live.onChange = () => (live.isOpen ? this.#advance() : this.#readAgain());
    return new Promise((resolve, reject) => {
      this.#settle = { resolve, reject };
      this.#advance();
    });
  }

  notice(notice: Notice): void {
    if (notice.type !== "events") return;
    const arrived = this.#arrived;
    const isNext = notice.first === this.#cursor + arrived.length + 1;
    if (!isNext || notice.events.length === 0 || arrived.length >= MAX_PUSHED) this.#mustRead = true;
    else for (const event of notice.events) arrived.push(event);
    this.#mustRead ||= this.#isQuiet && !this.#options.live?.isOpen;
    this.#isQuiet = false;
    this.#checkedBytes = undefined;
    this.#advance();
  }

  /**
   * A read is a script and often a write, which thousands of streams that only wait must not each repeat. So the log is
   * read only if it has grown, or if a coordinator that may be writing text must be reminded to log it promptly.
   */
  async recheck(): Promise<void> {
    const root = await this.#deps.records.polledRoot(this.#id);
    const awaitsText = root?.owner !== undefined && Object.keys(root.open).length === 0 && !this.#options.live?.isOpen;
    this.#isQuiet = root !== undefined && root.bytes === this.#checkedBytes && !awaitsText;
    this.#checkedBytes = root?.bytes;
    if (!this.#isQuiet) this.#readAgain();
  }

  fail(error: unknown): void {
    this.#state = "ended";
    this.#settle?.reject(error);
  }

  #readAgain(): void {
    this.#mustRead = true;
    this.#advance();
  }

  #advance(): void {
    if (this.#state !== "idle") return;
    try {
      const waiting = this.#deliver();
      if (waiting) {
        this.#waitFor(waiting);
      } else if (this.#complete) {
        this.#state = "ended";
        this.#settle?.resolve();
      } else if (this.#mustRead) {
        this.#waitFor(this.#read());
      }
    } catch (error) {
      this.fail(error);
    }
  }

  #waitFor(work: Promise<void>): void {
    this.#state = "waiting";
    const resume = (): void => {
      if (this.#state === "waiting") this.#state = "idle";
      this.#advance();
    };
    work.then(resume, (error) => this.fail(error));
  }

  #deliver(): Promise<void> | void {
    const { live, hear } = this.#options;
    const logged = this.#arrived.length > 0 ? this.#arrived.splice(0).map(decodeEvent) : NONE;
    const first = this.#cursor + 1;
    const caughtUp = !this.#behind;
    this.#cursor += logged.length;
    if (logged.at(-1)?.event === "generation.finished") this.#complete = true;
    const events = live ? live.weave(logged, { caughtUp: !this.#mustRead }) : logged.map(withoutPieces);
    if (events.length > MAX_BATCH) return this.#deliverInBatches({ first, events, caughtUp });
    if (events.length > 0 || logged.length > 0) return hear({ first, events, caughtUp });
  }

  async #deliverInBatches({ events, ...batch }: EventBatch): Promise<void> {
    for (let start = 0; start < events.length && this.#state !== "ended"; start += MAX_BATCH) {
      await this.#options.hear({ events: events.slice(start, start + MAX_BATCH), ...batch });
    }
  }

  async #read(): Promise<void> {
    const { after, live } = this.#options;
    const [id, cursor] = [this.#id, this.#cursor];
    this.#mustRead = false;
    const input = { id, after: cursor, limit: PAGE, live: live?.isOpen ?? false };
    const page = await this.#deps.transitions.run("follow", input);
    const { total, events = [] } = page;
    if (cursor > after && cursor > (total ?? cursor)) throw eventsLost(id);
    if (events.length > 0) this.#checkedBytes = undefined;
    // What has come by notice meanwhile starts at the same cursor, so the longer of the two holds the other.
    if (events.length >= this.#arrived.length) this.#arrived = events;
    this.#behind = cursor + this.#arrived.length < (total ?? 0);
    this.#mustRead ||= this.#behind;
    this.#complete = !this.#behind && page.answer !== "open";
  }
}

const NONE: readonly GenerationEvent[] = [];

/** The log is shorter than what has been read from it, so other events will take those numbers. */
function eventsLost(id: string): ToolyardError {
  const mend = `The generation goes on: read GET /v1/generations/${id}, or its events from the start.`;
  return new ToolyardError("stream_reset", `Redis has lost events that were already sent. ${mend}`, {
    generationId: id,
  });
}
