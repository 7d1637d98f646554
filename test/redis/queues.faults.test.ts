import { Queue, QueueEvents } from "bullmq";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { configSchema } from "../../packages/core/src/config/index.ts";
import { FORMAT } from "../../packages/core/src/model/index.ts";
import { callQueueName, Queues } from "../../packages/core/src/queue/index.ts";
import { Shards } from "../../packages/core/src/redis/index.ts";
import { latch } from "../faults/support/rig.ts";
import { keyNames } from "../support/keys.ts";
import { startRedis, type TestRedis } from "../support/redis.ts";
import { until } from "../support/until.ts";

const OLD = FORMAT - 1;
/** With a lease this long, a reader looks at its queue unasked only every 5 s. */
const LONG_LEASE_MS = 600_000;
const BEFORE_IT_LOOKS = { timeoutMs: 4000 };

const log = pino({ level: "silent" });
let redis: TestRedis;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis?.stop());

let pools = 0;

/** A pool of the test's own, and processes that add its calls' jobs or take them. */
function newPool({ leaseMs = LONG_LEASE_MS } = {}) {
  const pool = `pool${pools++}`;
  const name = callQueueName(pool, 1);
  const usual = keyNames().callQueue(pool);
  const side = keyNames().sideQueue(name, FORMAT);
  const jobOf = (id, fields = {}) => ({
    kind: "call",
    id,
    epoch: 1,
    pool,
    name: "t",
    chain: ["t"],
    format: FORMAT,
    ...fields,
  });

  /** A process that is told nothing of formats acts as an old one does. */
  function join(oldestFormat?: number) {
    const shards = new Shards(configSchema.parse({ redis: { url: redis.url } }).redis, log);
    const queues = new Queues(shards, leaseMs, log);
    if (oldestFormat !== undefined) queues.setOldestFormat(oldestFormat);
    onTestFinished(() => shards.close());

    /** Its jobs run until the test ends them. `bursts` counts those that started together. */
    function consume({ concurrency = 64, peers = 1 } = {}) {
      const [started, bursts, running] = [[], [], new Map()];
      let counted = 0;
      const countBurst = () => {
        if (started.length > counted) bursts.push(started.length - counted);
        counted = started.length;
      };
      const consumer = queues.consumeCalls(name, { concurrency, peers: () => peers }, ({ data: { id } }) => {
        setImmediate(countBurst);
        started.push(id);
        // A job whose lock has run out is delivered again, and both runs must end.
        if (!running.has(id)) running.set(id, latch());
        return running.get(id).opened;
      });
      const stop = () => {
        const stopped = consumer.stop();
        for (const { open } of running.values()) open();
        return stopped;
      };
      onTestFinished(stop);
      return { started, bursts, stop, consumer, end: (id) => running.get(id).open() };
    }
    const add = (ids: string[], fields = {}) => Promise.all(ids.map((id) => queues.add(jobOf(id, fields))));
    return { queues, consume, add };
  }
  return { pool, usual, side, jobOf, join };
}

const idsOf = (start: string, length: number) => Array.from({ length }, (_, position) => `${start}${position}`);
const waitingIn = (queue) => redis.client.llen(queue.wait);
const untilBlocked = (readers: number) =>
  until(async () => (await redis.client.info("clients")).includes(`blocked_clients:${readers}\r`));

test("a slot that frees looks at the queue, although the wake-up of what waits there was lost", async () => {
  const { join, usual } = newPool();
  const { add, consume } = join();
  const { started, end } = consume({ concurrency: 1 });
  await add(["a"]);
  await until(() => started.length === 1);
  await add(["b"]);
  // As by a process that dies in its blocking read.
  expect(await redis.client.zpopmin(usual.marker)).toHaveLength(2);
  end("a");
  await until(() => started.length === 2, BEFORE_IT_LOOKS);
});

test.each([
  { peers: 1, concurrency: 64, burst: 16 },
  { peers: 4, concurrency: 64, burst: 4 },
  { peers: 1, concurrency: 5, burst: 5 },
])("of 16 jobs, one of $peers workers with $concurrency slots takes $burst at once", async ({ burst, ...capacity }) => {
  const { add, consume } = newPool().join();
  await add(idsOf("a", 16));
  const { bursts } = consume(capacity);
  expect(await until(() => bursts[0])).toBe(burst);
});

test("delayed jobs start when they are due, with no add to wake the reader", async () => {
  const { add, consume } = newPool().join();
  const { started } = consume();
  await untilBlocked(1);
  const addedAt = Date.now();
  await Promise.all([add(["later"], { delayMs: 400 }), add(["sooner"], { delayMs: 100 })]);
  await until(() => started.length === 2, BEFORE_IT_LOOKS);
  expect(started).toEqual(["sooner", "later"]);
  expect(Date.now() - addedAt).toBeGreaterThanOrEqual(400);
});

test("the lock of a running job is renewed", async () => {
  const { join, usual } = newPool({ leaseMs: 2000 });
  const { add, consume } = join();
  const { started } = consume();
  await add(["a"]);
  await until(() => started.length === 1);
  const expiry = () => redis.client.pexpiretime(usual.lock("a-1"));
  const first = await expiry();
  await until(async () => (await expiry()) > first);
  expect(started).toEqual(["a"]);
});

test("BullMQ's own clients see jobs complete, and nothing of them is left", async () => {
  const { join, usual, pool } = newPool();
  const { add, consume } = join();
  const options = { connection: { url: redis.url }, prefix: keyNames().queuePrefix, lastEventId: "0" };
  const [queue, events] = [Queue, QueueEvents].map((Client) => new Client(callQueueName(pool, 1), options));
  onTestFinished(() => Promise.all([queue.close(), events.close()]));
  const heard = [];
  events.on("completed", ({ jobId }) => heard.push(jobId)).on("drained", () => heard.push("drained"));
  await add(["a", "b"]);
  const { started, end } = consume();
  await until(() => started.length === 2);
  end("a");
  await until(() => heard.length > 0);
  expect(await queue.getJobCounts("active", "completed")).toMatchObject({ active: 1, completed: 0 });
  end("b");
  await until(() => heard.includes("drained"));
  expect([heard, await queue.getActiveCount()]).toEqual([["a-1", "b-1", "drained"], 0]);
  expect(await redis.client.keys(usual.job("?-1*"))).toEqual([]);
});

test("a job whose lock has passed to another worker is left to that one", async () => {
  const { join, usual } = newPool();
  const { add, consume } = join();
  await add(["a", "b"]);
  const { started, end } = consume();
  await until(() => started.length === 2);
  await redis.client.set(usual.lock("a-1"), "another's");
  end("a");
  end("b");
  await until(async () => !(await redis.client.exists(usual.job("b-1"))));
  expect(await redis.client.exists(usual.job("a-1"), usual.lock("a-1"))).toBe(2);
});

test("a consumer whose first commands are refused takes jobs once Redis allows it", async () => {
  const { add, consume } = newPool().join();
  await add(["a"]);
  const admin = redis.client;
  onTestFinished(() => admin.acl("SETUSER", "default", "+info"));
  await admin.acl("SETUSER", "default", "-info");
  const { started } = consume();
  await until(async () => (await admin.acl("LOG")).length > 0);
  await admin.acl("SETUSER", "default", "+info");
  await until(() => started.length === 1);
});

describe("while the fleet has a process of an older format", () => {
  test("it gets only the jobs that it can claim, and a new process takes both kinds", async () => {
    const { join, side } = newPool();
    const current = join(OLD);
    const old = join().consume();
    await current.add(["new"]);
    await current.add(["old"], { format: OLD });
    await until(() => old.started.length === 1);
    expect([old.started, await waitingIn(side)]).toEqual([["old"], 1]);
    await old.stop();

    await current.add(["old too"], { format: OLD });
    const { started } = current.consume();
    await until(() => started.length === 2);
    expect(started.toSorted()).toEqual(["new", "old too"]);
  });

  test("generations have a side queue too", async () => {
    const { queues } = newPool().join(OLD);
    await queues.add({ kind: "generation", id: "gen", epoch: 1, format: FORMAT });
    expect(await waitingIn(keyNames().sideQueue("generations", FORMAT))).toBe(1);
    const started = [];
    const consumer = queues.consumeGenerations(1, async ({ data }) => void started.push(data.id));
    onTestFinished(() => consumer.stop());
    await until(() => started.includes("gen"));
  });

  test("both queues share the slots, and neither backlog starves the other", async () => {
    const { add, consume } = newPool().join(OLD);
    const { started, end } = consume({ concurrency: 2 });
    await untilBlocked(2);
    await add(idsOf("old", 6), { format: OLD });
    await until(() => started.length === 2);
    await add(idsOf("new", 6));
    await untilBlocked(0);
    for (let ended = 0; ended <= 10; ended++) {
      await until(() => started.length >= ended + 2);
      expect(started).toHaveLength(ended + 2);
      end(started[ended]);
    }
    expect(started.slice(2, 8).filter((id) => id.startsWith("new")).length).toBeOneOf([2, 3]);
  });

  test("a process whose slots the other queue has filled passes a wake-up on", async () => {
    const { join } = newPool();
    const { add, consume } = join(OLD);
    const full = consume({ concurrency: 1 });
    await untilBlocked(2);
    await add(["old"], { format: OLD });
    await until(() => full.started.length === 1);
    // Redis wakes the reader that has been blocked longest, which is the full one's.
    const free = join(OLD).consume();
    await untilBlocked(3);
    await add(["new"]);
    await until(() => free.started.includes("new"), BEFORE_IT_LOOKS);
  });

  test("a void job and a discarded pool leave the side queue too", async () => {
    const { join, side, pool, jobOf } = newPool();
    const { add, queues } = join(OLD);
    await add(["void", "kept"]);
    await queues.remove(jobOf("void"));
    expect(await redis.client.lrange(side.wait, 0, -1)).toEqual(["kept-1"]);
    await join(FORMAT).queues.discardPool(pool);
    expect(await redis.client.keys(side.all)).toEqual([]);
  });
});

test("side queues exist only during an upgrade, and are read until every process has heard of its end", async () => {
  const { join, side, jobOf } = newPool({ leaseMs: 500 });
  const [worker, api] = [join(FORMAT), join(FORMAT)];
  const { started, end } = worker.consume();
  const lastingKeys = async () => (await redis.client.keys(side.all)).filter((key) => !key.endsWith("stalled-check"));
  await api.add(["before"]);
  await api.queues.remove(jobOf("none"));
  await until(() => started.includes("before"));
  expect(await redis.client.keys(side.all)).toEqual([]);

  for (const { queues } of [worker, api]) queues.setOldestFormat(OLD);
  worker.queues.setOldestFormat(FORMAT);
  await api.add(["during"]);
  await until(() => started.includes("during"));
  expect(await lastingKeys()).toContain(side.job("during-1"));
  end("during");

  await until(async () => {
    for (const { queues } of [worker, api]) queues.setOldestFormat(FORMAT);
    return (await lastingKeys()).length === 0;
  });
  await api.add(["after"]);
  await until(() => started.includes("after"));
  expect(await lastingKeys()).toEqual([]);
  // Each reader has a connection with a name.
  await until(async () => (await redis.client.client("LIST")).match(/ name=\S/g).length === 1);
});
