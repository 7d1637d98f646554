// Our scripts write BullMQ's keys themselves. Each step here is taken on two queues, by them and by BullMQ's client.
import { Queue, Worker } from "bullmq";
import { pino } from "pino";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { configSchema } from "../../packages/core/src/config/index.ts";
import { ADDING_MODULES } from "../../packages/core/src/queue/index.ts";
import { JobFeed } from "../../packages/core/src/queue/job-feed.ts";
import { Shards, script } from "../../packages/core/src/redis/index.ts";
import { keyNames } from "../support/keys.ts";
import { startRedis, type TestRedis } from "../support/redis.ts";
import { until } from "../support/until.ts";

const LEASE_MS = 600_000;
const ADD_JOBS = script(
  "add-jobs",
  `local input, bullmq = require("context").input, require("bullmq")
  for _, job in ipairs(input.jobs) do bullmq.add(input.queue, job) end
  bullmq.flush()
  return require("context").failure`,
  ADDING_MODULES,
);

let redis: TestRedis;
let shards: Shards;
beforeAll(async () => {
  redis = await startRedis();
  shards = new Shards(configSchema.parse({ redis: { url: redis.url } }).redis, pino({ level: "silent" }));
});
afterAll(async () => {
  shards?.close();
  await redis?.stop();
});

const prefix = keyNames().queuePrefix;
const jobOf = (id: string, fields = {}) => ({ id, name: "echo", data: { id, chain: ["a/b", "é"] }, ...fields });
const optionsOf = ({ id, lifo }) => ({ jobId: id, lifo, removeOnComplete: true, removeOnFail: true });
let queues = 0;

async function newQueue() {
  const queue = new Queue(`q${queues++}`, {
    connection: { url: redis.url },
    prefix,
    streams: { events: { maxLen: 100 } },
  });
  onTestFinished(() => queue.close());
  await until(() => redis.client.hexists(queue.toKey("meta"), "version"));
  return queue;
}

async function ours() {
  const queue = await newQueue();
  const feed = new JobFeed(queue.name, { shard: shards.first, leaseMs: LEASE_MS, onError: () => {} });
  onTestFinished(() => feed.close());
  // Its first stall check, which also trims the events. The next is minutes away.
  await until(() => redis.client.exists(queue.toKey("stalled-check")));
  return {
    queue,
    /** Answers with the error, if there is one. */
    add: (jobs) => shards.first.run(ADD_JOBS, { queue: queue.name, jobs }),
    fetch: (count: number) => feed.fetch(count, 1),
    putBack: (job) => feed.putBack(job),
    finish: (jobs) => Promise.all(jobs.map((job) => feed.finish(job))),
  };
}

async function theirs() {
  const queue = await newQueue();
  const worker = new Worker(queue.name, null, { connection: { url: redis.url }, prefix, lockDuration: LEASE_MS / 2 });
  onTestFinished(() => worker.close(true));
  return {
    queue,
    async add(jobs) {
      for (const job of jobs) await queue.add(job.name, job.data, optionsOf(job));
    },
    async fetch(count: number) {
      const jobs = [];
      while (jobs.length < count) {
        const job = await worker.getNextJob("token", { block: false });
        if (!job) break;
        jobs.push(job);
      }
      return jobs;
    },
    putBack: (job) => worker.getBackend().moveJobFromActiveToWait(job.id, "token"),
    async finish(jobs) {
      for (const job of jobs) await job.moveToCompleted(null, "token", false);
    },
  };
}

const isRecent = (time: string) => Math.abs(Date.now() - Number(time)) < 60_000;

/** All of a queue's keys but the counter for ids, which we never need, and the wake-ups, which have a test of their own. */
async function storedOf({ name }) {
  const { client } = redis;
  const readers = {
    list: (key) => client.lrange(key, 0, -1),
    set: (key) => client.smembers(key),
    zset: (key) => client.zrange(key, 0, -1),
    string: async (key) => ({ lockMinutes: Math.round((await client.pttl(key)) / 60_000) }),
    stream: async (key) =>
      (await client.xrange(key, "-", "+"))
        .map(([, fields]) => fields.join(" ").replace(/ delay \d+/, ""))
        .filter((event) => !event.includes("duplicated")),
    async hash(key) {
      const { data, opts, timestamp, processedOn, ...rest } = await client.hgetall(key);
      if (!data) return rest;
      const { jobId, ...options } = JSON.parse(opts);
      return { ...rest, options, data: JSON.parse(data), times: [timestamp, processedOn].map(isRecent) };
    },
  };
  const stored = {};
  for (const key of await client.keys(`${prefix}:${name}:*`)) {
    const part = key.slice(`${prefix}:${name}:`.length);
    if (!/^(id|marker|stalled-check)$/.test(part)) stored[part] = await readers[await client.type(key)](key);
  }
  return stored;
}

/** `step` does the same to both, and expects the same jobs back and the same in Redis. */
async function twins() {
  const sides = [await ours(), await theirs()].map((side) => ({ ...side, held: [] }));
  async function step(act) {
    for (const side of sides) await act(side);
    const [own, reference] = await Promise.all(
      sides.map(async ({ queue, held }) => ({
        held: held.map(({ id, data }) => ({ id, data })),
        stored: await storedOf(queue),
      })),
    );
    expect(own).toEqual(reference);
    return own;
  }
  const fetch = async (count: number) =>
    (await step(async (side) => side.held.push(...(await side.fetch(count))))).held.map(({ id }) => id);
  return { step, fetch };
}

test("jobs are added, fetched, put back and finished as by BullMQ's client", async () => {
  const { step, fetch } = await twins();
  const front = { lifo: true };
  await step(({ add }) => add([jobOf("a"), jobOf("b", front), jobOf("a"), jobOf("c"), jobOf("d", front)]));
  expect(await fetch(3)).toEqual(["d", "b", "a"]);
  await step(({ add }) => add([jobOf("b"), jobOf("c"), jobOf("e")]));
  await step(({ putBack, held }) => putBack(held.pop()));
  await step(({ finish, held }) => finish(held.splice(0)));
  expect(await fetch(5)).toEqual(["a", "c", "e"]);
  const { stored } = await step(({ finish, held }) => finish(held.splice(0)));
  expect(Object.keys(stored).sort()).toEqual(["events", "meta"]);
});

test.each([
  ["a pause", (queue) => queue.pause(), []],
  ["a global concurrency", (queue) => queue.setGlobalConcurrency(1), ["a"]],
  ["a global rate limit", (queue) => queue.setGlobalRateLimit(2, 60_000), ["a", "b"]],
  ["a priority", async (queue) => (await queue.getJob("a")).changePriority({ priority: 1 }), ["b", "c", "a"]],
  ["a delay that is not over", (queue) => queue.add("late", {}, { jobId: "z", delay: 60_000 }), ["a", "b", "c"]],
  [
    "a delay that is over",
    (queue) => queue.add("late", {}, { jobId: "z", delay: 1, timestamp: 1000 }),
    ["a", "b", "c", "z"],
  ],
])("a fetch heeds %s", async (_, steer, fetched) => {
  const { step, fetch } = await twins();
  await step(({ add }) => add(["a", "b", "c"].map((id) => jobOf(id))));
  await step(({ queue }) => steer(queue));
  expect(await fetch(5)).toEqual(fetched);
});

test("more jobs than one command takes are added in order, and their events are trimmed", async () => {
  const { add, fetch, queue } = await ours();
  await redis.client.del(queue.toKey("meta"));
  const ids = Array.from({ length: 2500 }, (_, position) => `job${position}`);
  await add(ids.map((id) => jobOf(id)));
  expect(await redis.client.xlen(queue.toKey("events"))).toBeLessThanOrEqual(200);
  expect(await redis.client.hget(queue.toKey("meta"), "opts.maxLenEvents"), "as BullMQ will trim them").toBe("100");
  expect((await fetch(ids.length)).map(({ id }) => id)).toEqual(ids);
});

test("an add and a full fetch leave a wake-up, and a fetch that comes short takes it away", async () => {
  const { add, fetch, queue } = await ours();
  const marker = queue.toKey("marker");
  await add([jobOf("a"), jobOf("b")]);
  expect(await redis.client.del(marker)).toBe(1);
  await add([jobOf("a")]);
  expect(await redis.client.zcard(marker), "for a job that was there").toBe(0);
  await fetch(1);
  expect(await redis.client.zcard(marker)).toBe(1);
  await fetch(2);
  expect(await redis.client.zcard(marker)).toBe(0);
});

test.each(["wait", "events"])("a job is not lost to a damaged key `%s`", async (part) => {
  const { add, fetch, queue } = await ours();
  await redis.client.set(queue.toKey(part), "damaged");
  expect(await add([jobOf("a"), jobOf("b")])).toContain("WRONGTYPE");
  await redis.client.del(queue.toKey(part));
  // As by the sweep.
  expect(await add([jobOf("a"), jobOf("b")])).toBeNull();
  expect(await fetch(5)).toMatchObject([{ data: { id: "a" } }, { data: { id: "b" } }]);
});

test("BullMQ removes our jobs, and gives out again one whose lock has run out", async () => {
  const { add, fetch, queue } = await ours();
  await add(["a", "b", "c"].map((id) => jobOf(id)));
  await fetch(1);
  expect([await queue.remove("a"), await queue.remove("b")], "but for one that is held").toEqual([0, 1]);
  await redis.client.del(queue.toKey("a:lock"), queue.toKey("stalled-check"));
  const checker = new Worker(queue.name, null, { connection: { url: redis.url }, prefix, stalledInterval: 20 });
  onTestFinished(() => checker.close(true));
  await checker.startStalledCheckTimer();
  await until(async () => (await queue.getWaitingCount()) === 2);
  await checker.close(true);
  expect((await fetch(5)).map(({ id }) => id)).toEqual(["a", "c"]);
  await queue.obliterate({ force: true });
  expect(await storedOf(queue)).toEqual({});
});
