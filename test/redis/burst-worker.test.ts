import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { BurstWorker } from "../../packages/core/src/queue/burst-worker.ts";
import { startRedis, type TestRedis } from "../support/redis.ts";
import { until } from "../support/until.ts";

let redis: TestRedis;
let connection: Redis;
beforeAll(async () => {
  redis = await startRedis();
  connection = new Redis(redis.url, { maxRetriesPerRequest: null });
});
afterAll(async () => {
  connection?.disconnect();
  await redis?.stop();
});

/** A worker whose jobs run until the test ends them, and which never looks at the queue on a timer. */
function startWorker(name: string, { concurrency, peers }) {
  const running: (() => void)[] = [];
  const options = { connection, concurrency, peers: () => peers, drainDelay: 600 };
  const fetchedAtStart: number[] = [];
  let fetched = 0;
  const start = () => {
    fetchedAtStart.push(fetched);
    return new Promise<void>((end) => running.push(end));
  };
  const worker = new BurstWorker(name, start, options).on("active", () => fetched++);
  onTestFinished(() => worker.close(true));
  return { running, fetchedAtStart };
}

const addJobs = (name: string, length: number) =>
  new Queue(name, { connection }).addBulk(Array.from({ length }, () => ({ name, data: {} })));

test("a slot that frees looks at the queue, although the wake-up of what waits there was lost", async () => {
  const { running } = startWorker("lost", { concurrency: 1, peers: 1 });
  await addJobs("lost", 1);
  await until(() => running.length === 1);
  await addJobs("lost", 1);
  // As by a process that dies in its blocking read.
  expect(await connection.zpopmin("bull:lost:marker")).toHaveLength(2);
  running[0]();
  await until(() => running.length === 2);
});

test.each([
  { peers: 1, concurrency: 64, burst: 16 },
  { peers: 4, concurrency: 64, burst: 4 },
  { peers: 1, concurrency: 5, burst: 5 },
])("of 16 jobs, one of $peers workers with $concurrency slots takes $burst at once", async ({ burst, ...capacity }) => {
  const name = `burst of ${burst}`;
  await addJobs(name, 16);
  const { running, fetchedAtStart } = startWorker(name, capacity);
  await until(() => running.length > 0);
  expect(fetchedAtStart[0]).toBe(burst);
});
