import { setImmediate } from "node:timers/promises";
import { LockManager, type LockManagerWorkerContext, Worker } from "bullmq";
import { type Shard, script } from "../redis/index.ts";
import { TAKING_MODULES } from "./bullmq-scripts.ts";
import exchangeJobs from "./lua/exchange-jobs.lua";

const EXCHANGE_JOBS = script("exchange-jobs", exchangeJobs, TAKING_MODULES);
const MAX_BLOCK_MS = 5000;

export interface FeedOptions {
  shard: Shard;
  leaseMs: number;
  onError(error: unknown): void;
}

export interface FetchedJob<Data> {
  data: Data;
  /** With a call's first job: the JSON of its arguments, if they are small. They come from its record. */
  argumentsJson?: string;
}

/** A job whose lock this process renews. */
export interface HeldJob<Data> extends FetchedJob<Data> {
  id: string;
  token: string;
}

type Exchanged = [jobs: [id: string, json: string, argumentsJson?: string][], dueAt?: number];

/**
 * The taking end of one BullMQ queue, with no loop of its own. BullMQ's `getNextJob` takes one job at a time, and joins the
 * blocking read to a fetch, which would hold a slot for each idle queue.
 */
export class JobFeed<Data> {
  readonly #options: FeedOptions;
  readonly #worker: Worker<Data>;
  readonly #locks: LockManager;
  readonly #lockMs: number;
  readonly #finished: { id: string; token: string }[] = [];
  #fetches = 0;
  /** When the next delayed job is due, as of the last fetch that came short. */
  #dueAt = Number.POSITIVE_INFINITY;

  constructor(name: string, options: FeedOptions) {
    const { shard, leaseMs, onError } = options;
    const lockDuration = Math.ceil(leaseMs / 2);
    this.#options = options;
    this.#lockMs = lockDuration;
    this.#worker = new Worker<Data>(name, null, {
      connection: shard.client,
      prefix: shard.keys.queuePrefix,
      lockDuration,
      stalledInterval: Math.ceil(leaseMs / 5),
      // It would fail the innocent neighbours of a job that kills its process. Records count losses instead.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
    }).on("error", onError);
    const renewal = { lockDuration, lockRenewTime: lockDuration / 2, workerId: this.#worker.id };
    this.#locks = new LockManager(this.#worker as LockManagerWorkerContext, renewal);
    this.#locks.start();
    this.#worker.startStalledCheckTimer().catch(onError);
  }

  /** Takes up to `most` of the jobs that wait, and no more than one share among `peers`. */
  async fetch(most: number, peers: number): Promise<HeldJob<Data>[]> {
    const token = `${this.#worker.id}:${this.#fetches++}`;
    const [jobs, dueAt] = await this.#exchange({ most, peers, lock: { token, lockDuration: this.#lockMs } });
    if (dueAt !== undefined) this.#dueAt = dueAt || Number.POSITIVE_INFINITY;
    return jobs.map(([id, json, argumentsJson]) => {
      this.#locks.trackJob(id, token, Date.now());
      return { id, token, data: JSON.parse(json), argumentsJson };
    });
  }

  /** The job is removed by the next fetch, or else with all that finish in this turn of the event loop. */
  async finish({ id, token }: HeldJob<Data>): Promise<void> {
    this.#locks.untrackJob(id, token);
    if (this.#finished.push({ id, token }) > 1) return;
    await setImmediate();
    if (this.#finished.length > 0) await this.#exchange();
  }

  /** Returns a job to the front of the queue. */
  async putBack({ id, token }: HeldJob<Data>): Promise<void> {
    this.#locks.untrackJob(id, token);
    await this.#worker.getBackend().moveJobFromActiveToWait(id, token);
  }

  /**
   * Blocks until a fetch is worth a try, and answers whether that took the queue's wake-up. Each add and each full
   * fetch leaves one, for a single reader. One who hangs or dies takes it along, so the others also look on a timer.
   */
  async wait(): Promise<boolean> {
    const backend = this.#worker.getBackend();
    const waitMs = Math.min(this.#dueAt - Date.now(), this.#options.leaseMs / 2, MAX_BLOCK_MS);
    if (waitMs > 0) return (await backend.waitForJob(Math.max(waitMs / 1000, backend.minimumBlockTimeout))) !== null;
    this.#dueAt = Number.POSITIVE_INFINITY;
    return false;
  }

  /** Leaves a wake-up for another reader, as BullMQ's scripts do. */
  async wakeAnother(): Promise<void> {
    await this.#options.shard.client.zadd(this.#worker.toKey("marker"), 0, "0");
  }

  /** Answers whether the feed can go on. It cannot if its first command was refused, by a Redis that is BUSY say. */
  async reconnect(): Promise<boolean> {
    try {
      await this.#worker.waitUntilReady();
    } catch {
      return false;
    }
    await this.#worker.getBackend().reconnectBlocking().catch(this.#options.onError);
    return true;
  }

  /** Ends the blocking read, so that it takes no more wake-ups. Jobs can still be finished. */
  stopWaiting(): void {
    this.#worker.getBackend().disconnectBlocking(false).catch(this.#options.onError);
  }

  async close(): Promise<void> {
    await Promise.all([this.#locks.close(), this.#worker.close(true)]);
  }

  #exchange(wanted?: object): Promise<Exchanged> {
    const input = { queue: this.#worker.name, time: Date.now(), finished: this.#finished.splice(0), wanted };
    return this.#options.shard.runNow<Exchanged>(EXCHANGE_JOBS, [JSON.stringify(input)]);
  }
}
