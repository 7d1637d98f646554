import { type Logger, messageOf, within } from "../base/index.ts";
import { InFlight } from "./in-flight.ts";
import { type FeedOptions, JobFeed } from "./job-feed.ts";
import { QueueReader, type ReaderOptions, type RunJob } from "./queue-reader.ts";
import { Slots } from "./slots.ts";

/** How long a stop waits for Redis to take the last finished jobs. */
const CLOSE_MS = 250;
/** If a burst's reply is lost with its connection, its jobs wait for BullMQ's stall check. */
const MAX_BURST = 64;

export interface Capacity {
  concurrency: number;
  /** How many processes take the same jobs. */
  peers(): number;
}

export interface Consumer {
  /** Starts work that has no job in one of the slots, unless half of them are in use. Answers whether it did. */
  runInSlot(work: () => Promise<void>): boolean;
  /** Takes no more jobs. It resolves when those that it has are done, whether or not Redis is there. */
  stop(): Promise<void>;
}

export interface ConsumerOptions<Data> extends Capacity {
  /** One for each shard. */
  feeds: (Omit<FeedOptions, "onError"> & Pick<ReaderOptions<Data>, "watch">)[];
  run: RunJob<Data>;
  log: Logger;
}

/** Runs the jobs of one or more queues, on every shard, in one set of slots. Queues with a backlog get the slots that free in turn. */
export class SlotConsumer<Data> implements Consumer {
  readonly #options: ConsumerOptions<Data>;
  readonly #slots: Slots;
  readonly #readers = new Map<string, QueueReader<Data>[]>();
  readonly #running = new InFlight();
  readonly #closing = new InFlight();
  #stopped = false;

  constructor(options: ConsumerOptions<Data>) {
    this.#options = options;
    this.#slots = new Slots(options.concurrency);
  }

  /** Starts to take a queue's jobs, unless it already does. */
  read(queue: string): void {
    if (this.#stopped || this.#readers.has(queue)) return;
    const { feeds, peers, run, log } = this.#options;
    // These are lost locks and lost connections: records settle the first, and the connection logs the second.
    const onError = (error: unknown): undefined => void log.debug({ queue, cause: messageOf(error) }, "queue error");
    const readers = feeds.map(
      ({ watch, ...feed }) =>
        new QueueReader<Data>({
          openFeed: () => new JobFeed(queue, { onError, ...feed }),
          slots: this.#slots,
          // A shard that falls silent during a fetch must leave the others their slots.
          maxBurst: Math.min(Math.ceil(this.#slots.size / feeds.length), MAX_BURST),
          peers,
          run: (job, finishJob) => this.#start(run(job, finishJob), queue),
          watch,
          onError,
        }),
    );
    this.#readers.set(queue, readers);
  }

  /** Takes no more of a queue's jobs. Those that it has run on. */
  stopReading(queue: string): void {
    for (const reader of this.#readers.get(queue) ?? []) void this.#closing.add(reader.stop());
    this.#readers.delete(queue);
  }

  runInSlot(work: () => Promise<void>): boolean {
    const slots = this.#slots;
    if (this.#stopped || slots.free - 1 < slots.size / 2) return false;
    slots.takeUpTo(1);
    void this.#start(work()).then(() => slots.release());
    return true;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    for (const queue of this.#readers.keys()) this.stopReading(queue);
    await this.#running.settled();
    await within(CLOSE_MS, this.#closing.settled());
  }

  /** No job fails: its record says what became of the work, and the sweep brings the job back if it is needed. */
  #start(work: Promise<void>, queue?: string): Promise<void> {
    return this.#running.add(work.catch((error) => this.#options.log.error({ queue, err: error }, "a job failed")));
  }
}
