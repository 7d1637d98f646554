// Chats whose calls are in a backlog, on the transition rig. The test is their coordinator, their worker and the sweep.
import { modelCallId, newGenerationId } from "@toolyard/core/base";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { LEASE_MS, newRoot, startTransitionRig, type TransitionRig } from "../faults/support/transition-rig.ts";
import { Pool } from "./pool.ts";

const ONE_PERMIT = { limits: { concurrency: 1 } };
const owner = "api/1";

let rig: TransitionRig;
beforeAll(async () => {
  rig = await startTransitionRig();
});
afterAll(() => rig?.stop());

async function newScene() {
  const { client } = rig.redis;
  await client.flushall();
  const pool = await new Pool(rig).review({}, { slots: 2 });
  const dueSoon = () => client.zrange(rig.keys.due, "-inf", Date.now() + LEASE_MS, "BYSCORE");
  let made = 0;
  const addCalls = (id: string, length: number, options = {}) => {
    const ids = Array.from({ length }, () => modelCallId(id, 1, made++));
    return pool.submitRound({ id, owner, step: 0 }, ids, options);
  };
  return {
    pool,
    dueSoon,
    addCalls,
    async sweep() {
      for (const id of await dueSoon()) await pool.send("reconcile", { id });
    },
    async chat(calls: number, options = {}): Promise<string> {
      const id = newGenerationId();
      await pool.send("createGeneration", { root: newRoot(id), owner, process: "api" });
      await addCalls(id, calls, options);
      return id;
    },
  };
}

test.each([
  ["slots", {}],
  ["a permit", ONE_PERMIT],
])("a chat whose calls wait for %s is not swept, and gets a new coordinator at their turn", async (_, options) => {
  const { pool, chat, sweep, dueSoon } = await newScene();
  const [first, second] = [await chat(2, options), await chat(2, options), await chat(2, options)];
  const running = "limits" in options ? await pool.startAll() : [];
  await sweep();
  expect(await dueSoon()).toEqual([first]);

  await rig.endLease("api");
  await pool.settle(running[0] ?? (await pool.start()));
  await pool.send("cancel", { id: first, reason: "cancel" });
  await sweep();
  expect(pool.generationJobs).toMatchObject([{ id: second, epoch: 2 }]);
});

test("whatever happens in a backlog, the sweep looks after each chat with work under way, and meets each deadline", async () => {
  const kinds = [
    "chat",
    "limited",
    "more",
    "elsewhere",
    "start",
    "start",
    "settle",
    "release",
    "cancel",
    "callback",
    "hold",
    "sweep",
    "sweep",
  ];
  const moves = fc.array(fc.tuple(fc.constantFrom(...kinds), fc.noBias(fc.nat(99))), { maxLength: 60, size: "max" });
  const stirredBy = new Set();
  const property = fc.asyncProperty(moves, async (steps) => {
    const { pool, chat, addCalls, sweep, dueSoon } = await newScene();
    const [chats, running] = [[await chat(1), await chat(3)], []];
    for (const [kind, number] of steps) {
      const pick = (list) => list[number % list.length];
      const takeRunning = () => running.splice(number % running.length, 1);
      const [id, timeoutMs, sweptBefore] = [pick(chats), (2 + (number % 5)) * LEASE_MS, await dueSoon()];
      const openBefore = (await rig.readTree(id)).calls.filter((call) => !call.finishedAt);
      const acts = {
        chat: async () => chats.push(await chat(1 + (number % 3), { timeoutMs })),
        limited: async () => chats.push(await chat(1 + (number % 3), { timeoutMs, ...ONE_PERMIT })),
        more: () => addCalls(id, 1, { timeoutMs }),
        // To a pool with room, so it gets its job at once.
        elsewhere: () => addCalls(id, 1, { pool: `pool${number}` }),
        start: async () => running.push(...[await pool.start({ replay: "safe" })].filter(Boolean)),
        settle: () => Promise.all(takeRunning().map((call) => pool.settle(call))),
        release: () => Promise.all(takeRunning().map(({ id, owner }) => pool.send("releaseCall", { id, owner }))),
        cancel: () => openBefore[0] && pool.send("cancel", { id: pick(openBefore).id, reason: "cancel" }),
        callback: () => openBefore[0] && pool.send("deliverCallback", { id: pick(openBefore).id, digest: "d" }),
        async hold() {
          const job = pool.jobs.shift();
          const claim = job && { id: job.id, owner: "p/0" };
          if (claim) await pool.send("claimCall", { ...claim, epoch: job.epoch });
          if (claim) await pool.send("holdCall", { ...claim, timeoutMs, stopsClock: number % 2 === 0 });
        },
        sweep,
      };
      await acts[kind]();

      const swept = await dueSoon();
      if (!sweptBefore.includes(id) && swept.includes(id)) stirredBy.add(kind);
      if (kind === "cancel" && openBefore[0]) expect(swept, "its coordinator has a result").toContain(id);
      for (const each of chats) {
        const open = (await rig.readTree(each)).calls.filter((call) => !call.finishedAt);
        const hasJob = (call) => pool.jobs.some((job) => job.id === call.id && job.epoch === call.epoch);
        if (open.length === 0 || open.some((call) => call.owner || hasJob(call))) expect(swept).toContain(each);
        const due = Number((await rig.redis.client.zscore(rig.keys.due, each)) ?? Number.NaN);
        for (const { deadline } of open) expect(due).toBeLessThanOrEqual(deadline);
      }
    }
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 25) });
  expect([...stirredBy]).toEqual(expect.arrayContaining(["more", "elsewhere", "start", "cancel"]));
});

test("a direct call whose callback comes while it is back in its line is swept again", async () => {
  const { pool, sweep, dueSoon } = await newScene();
  const [id] = await pool.submit(Array(5).fill("flood"));
  await pool.send("releaseCall", await pool.start({ replay: "safe" }));
  await sweep();
  expect(await dueSoon()).not.toContain(id);
  expect(await pool.send("deliverCallback", { id, digest: "d" })).toMatchObject({ answer: "delivered" });
  expect(await dueSoon()).toContain(id);
});
