import { setTimeout as sleep } from "node:timers/promises";
import { InFlight } from "./in-flight.ts";
import type { FetchedJob, HeldJob, JobFeed } from "./job-feed.ts";
import type { Slots } from "./slots.ts";

const RETRY_MS = 250;

/** The job is removed when this ends, or sooner by `finishJob`. The slot is held until this ends. */
export type RunJob<Data> = (job: FetchedJob<Data>, finishJob: () => void) => Promise<void>;

export interface ReaderOptions<Data> {
  openFeed(): JobFeed<Data>;
  slots: Slots;
  /** The most slots that one fetch may hold. */
  maxBurst: number;
  /** How many processes read this queue. A burst leaves the others their share. */
  peers(): number;
  /** Rejects once the queue's shard is down. Absent where the slots serve no other shard. */
  watch?<T>(fetching: Promise<T>): Promise<T>;
  /** Never rejects. */
  run: RunJob<Data>;
  onError(error: unknown): undefined;
}

/**
 * The fetch loop of one queue. It takes its share of the waiting jobs in one burst, so that a round's calls start
 * together and their transitions share batches. A job holds a slot from before its fetch until it has run.
 *
 * A job that cannot be finished or put back is left: BullMQ's stall check delivers it again, which does no harm.
 */
export class QueueReader<Data> {
  readonly #options: ReaderOptions<Data>;
  /** Bursts and jobs, which a stop waits for. */
  readonly #inFlight = new InFlight();
  #feed: JobFeed<Data>;
  #stopped = false;

  constructor(options: ReaderOptions<Data>) {
    this.#options = options;
    this.#feed = options.openFeed();
    void this.#loop();
  }

  /** Starts no more jobs. It resolves when those that it has are finished, which needs Redis. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#feed.stopWaiting();
    await this.#inFlight.settled();
    await this.#feed.close();
  }

  async #loop(): Promise<void> {
    const { slots } = this.#options;
    while (await this.#takeSlot()) {
      try {
        if ((await this.#inFlight.add(this.#startBurst())) || this.#stopped) continue;
        const tookWakeUp = await this.#feed.wait();
        // Another queue's jobs may have filled the slots meanwhile.
        if (tookWakeUp && (this.#stopped || slots.free === 0)) await this.#feed.wakeAnother();
      } catch (error) {
        if (!this.#stopped) await this.#recover(error);
      }
    }
  }

  /** Answers false once the reader has stopped. */
  async #takeSlot(): Promise<boolean> {
    if (this.#stopped) return false;
    await this.#options.slots.take();
    if (this.#stopped) this.#options.slots.release();
    return !this.#stopped;
  }

  /** It is given one slot, and takes more for the time of the fetch. Answers whether to fetch again without a wake-up. */
  async #startBurst(): Promise<boolean> {
    const { slots, maxBurst, peers, watch, onError } = this.#options;
    const offered = 1 + slots.takeUpTo(maxBurst - 1);
    const fetching = this.#feed.fetch(offered, peers());
    const jobs = await (watch?.(fetching) ?? fetching).catch(() => undefined);
    slots.release(offered - (jobs?.length ?? 0));
    if (!jobs) {
      // Unless the fetch itself failed, its shard is down. What it brings in the end has no slots.
      await Promise.all((await fetching).map((job) => this.#feed.putBack(job)));
      return true;
    }
    for (const job of jobs) this.#inFlight.add(this.#workInSlot(job)).catch(onError);
    // With no slot left it does not block, since it would take a wake-up from a process that has room.
    return jobs.length === offered || (jobs.length > 0 && slots.free === 0);
  }

  async #workInSlot(job: HeldJob<Data>): Promise<void> {
    const { slots, run, onError } = this.#options;
    let finishing: Promise<void> | undefined;
    const finishJob = (): Promise<void> => (finishing ??= this.#feed.finish(job).catch(onError));
    // Its fetch was on its way when the stop came, and it could outlast the drain.
    const late = this.#stopped;
    if (!late) await run(job, finishJob);
    slots.release();
    await (late ? this.#feed.putBack(job) : finishJob());
  }

  async #recover(error: unknown): Promise<void> {
    const { openFeed, onError } = this.#options;
    onError(error);
    await sleep(RETRY_MS);
    if (this.#stopped || (await this.#feed.reconnect())) return;
    await this.#feed.close();
    if (!this.#stopped) this.#feed = openFeed();
  }
}
