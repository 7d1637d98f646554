import { Queue } from "bullmq";
import type { Logger } from "../base/index.ts";
import { messageOf } from "../base/index.ts";
import type { CallJob, GenerationJob, Job, VoidJob } from "../model/index.ts";
import { MAX_DEPTH } from "../model/index.ts";
import type { Shard, Shards } from "../redis/index.ts";
import { type Capacity, type Consumer, SlotConsumer } from "./consumer.ts";
import type { FetchedJob } from "./job-feed.ts";
import type { RunJob } from "./queue-reader.ts";
import { SideQueues, sideQueueName } from "./side-queues.ts";

export const GENERATION_QUEUE = "generations";

/** Calls have a queue for each pool and depth, so that a waiting parent never holds the slot that its child needs. */
export const callQueueName = (pool: string, depth: number): string => `calls.${pool}.${depth}`;

/** A job's data: never a prompt, arguments, a result or a secret. */
export type GenerationJobData = Pick<GenerationJob, "id" | "epoch">;
export type CallJobData = Pick<CallJob, "id" | "epoch" | "name" | "chain" | "deadline" | "trace">;
export type FetchedCallJob = FetchedJob<CallJobData>;

/** BullMQ's queues, each of which every shard has. A job only says that a record is ready to be claimed, so a lost or repeated one does no harm. */
export class Queues {
  readonly #shards: Shards;
  readonly #leaseMs: number;
  readonly #log: Logger;
  readonly #queuesOn: (shard: Shard) => Map<string, Queue>;
  readonly #side: SideQueues;

  constructor(shards: Shards, leaseMs: number, log: Logger) {
    this.#shards = shards;
    this.#queuesOn = shards.each(() => new Map());
    this.#leaseMs = leaseMs;
    this.#log = log;
    this.#side = new SideQueues(leaseMs);
  }

  /** Whether scripts may add jobs themselves. They know nothing of side queues. */
  get takesJobsFromScripts(): boolean {
    return !this.#side.isNeeded;
  }

  /** For the jobs that ../runs/lua/jobs.lua leaves to its caller. */
  async add(job: Job): Promise<void> {
    const { id, epoch, format } = job;
    const queueFor = (name: string): Queue => this.queue(this.#side.queueFor(name, format), this.#shards.of(id));
    const options = { jobId: `${id}-${epoch}`, lifo: job.first, removeOnComplete: true, removeOnFail: true };
    if (job.kind === "generation") {
      await queueFor(GENERATION_QUEUE).add("generation", { id, epoch } satisfies GenerationJobData, options);
      return;
    }
    const { name, chain, deadline, trace, delayMs } = job;
    const data: CallJobData = { id, epoch, name, chain, deadline, trace };
    await queueFor(callQueueName(job.pool, chain.length)).add(name, data, { delay: delayMs, ...options });
  }

  /** A job that a worker has taken meanwhile stays, and ends by itself. */
  async remove({ id, epoch, pool, chain }: VoidJob): Promise<void> {
    const names = this.#side.queuesWith(callQueueName(pool, chain.length));
    await Promise.all(names.map((name) => this.queue(name, this.#shards.of(id)).remove(`${id}-${epoch}`)));
  }

  /** To be told after each heartbeat: the lowest stored format among the fleet's live processes. */
  setOldestFormat(format: number): void {
    for (const queue of this.#side.setOldestFormat(format)) {
      this.#discard(queue).catch((error) =>
        this.#log.warn({ queue, cause: messageOf(error) }, "could not remove a queue"),
      );
    }
  }

  consumeGenerations(concurrency: number, run: RunJob<GenerationJobData>): Consumer {
    // An API does not know how many others there are, and leaves them half.
    return this.#consume(GENERATION_QUEUE, { concurrency, peers: () => 2 }, run);
  }

  consumeCalls(queueName: string, capacity: Capacity, run: (job: FetchedCallJob) => Promise<void>): Consumer {
    return this.#consume(queueName, capacity, run);
  }

  /** Removes a pool's queues with their jobs. Any job that is still needed comes back with the sweep. */
  async discardPool(pool: string): Promise<void> {
    for (let depth = 1; depth <= MAX_DEPTH; depth++) {
      const name = callQueueName(pool, depth);
      await Promise.all([this.#discard(name), this.#discard(sideQueueName(name))]);
    }
  }

  queue(name: string, shard: Shard): Queue {
    const queues = this.#queuesOn(shard);
    let queue = queues.get(name);
    if (!queue) {
      queue = new Queue(name, {
        connection: shard.client,
        prefix: shard.keys.queuePrefix,
        streams: { events: { maxLen: 100 } },
      });
      // The connection logs its own loss.
      queue.on("error", (error) => this.#log.debug({ queue: name, cause: messageOf(error) }, "queue error"));
      queues.set(name, queue);
      // A queue whose first command was refused, by a Redis that is BUSY say, would fail for good.
      queue.waitUntilReady().catch(() => queues.delete(name));
    }
    return queue;
  }

  #consume<Data>(name: string, capacity: Capacity, run: RunJob<Data>): Consumer {
    const feeds = this.#shards.all.map((shard) => ({
      leaseMs: this.#leaseMs,
      watch: this.#shards.count > 1 ? <T>(fetching: Promise<T>) => shard.bounded(() => fetching) : undefined,
      shard,
    }));
    const consumer = new SlotConsumer({ feeds, run, log: this.#log, ...capacity });
    consumer.read(name);
    this.#side.attach(consumer, name);
    return consumer;
  }

  async #discard(name: string): Promise<void> {
    await Promise.all(
      this.#shards.all.map(async (shard) => {
        const queue = this.queue(name, shard);
        this.#queuesOn(shard).delete(name);
        await queue.obliterate({ force: true });
        await queue.close();
      }),
    );
  }
}
