// Three shards on a real cluster of three primaries, each with a replica.
import { shardOf } from "@toolyard/core/base";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Rig, startRig } from "../faults/support/rig.ts";
import { TestProcess, TOOLYARD } from "../support/process.ts";
import { type SpreadCluster, startSpreadCluster } from "../support/spread-cluster.ts";
import { placed, shardsOf, times } from "./scene.ts";

const MERGED = ["calls", "generations", "approvals", "queues", "usage", "webhooks"].map((name) => `/v1/${name}`);

let cluster: SpreadCluster;
let rig: Rig;

beforeAll(async () => {
  cluster = await startSpreadCluster({ args: ["--appendonly", "yes"] });
  rig = await startRig({
    redis: cluster.entry,
    config: {
      redis: { cluster: true, shards: 3 },
      worker: { concurrency: 2 },
      tools: { unsafe_deaf: { concurrency: 1 }, echo: { approval: "required" } },
    },
  });
});
afterAll(async () => {
  await rig?.stop();
  await cluster?.stop();
});

const get = (path: string) => rig.fleet.request("GET", path);
const safeCall = (options = {}) => rig.fleet.call("safe", { key: "any" }, options);
const untilDown = (shards?: number[]) =>
  rig.fleet.until(async () => String((await get("/readyz")).body.unavailable_shards) === String(shards), {
    timeoutMs: 60_000,
  });

async function timed(path: string) {
  const startedAt = performance.now();
  const { status, body } = await get(path);
  return { path, status, body, isInTime: performance.now() - startedAt < 2000 };
}

async function startOn(shard: number, name: string, key: string): Promise<string> {
  return (await rig.fleet.call(name, { key }, { background: true, ...placed(shard) })).id;
}

/** A chat with a file, on another shard than the first, once it sleeps until its call is allowed. */
async function chatWithFile(): Promise<{ id: string; allow(): Promise<unknown> }> {
  const { fleet } = rig;
  const file = { type: "file", file: { filename: "a.txt", file_data: `data:text/plain;base64,${btoa("A file.")}` } };
  const messages = [{ role: "user", content: [file, { type: "text", text: '/echo {"text":"a"}' }] }];
  const body = { model: "demo/demo", user: crypto.randomUUID(), messages };
  const { id } = (await fleet.request("POST", "/v1/generations", { body })).body;
  if (shardOf(id) === 0) return fleet.request("POST", `/v1/generations/${id}/cancel`).then(chatWithFile);
  const { calls } = await fleet.until(() => rig.read(id).then((record) => record.gaps?.length > 0 && record));
  return {
    id,
    allow: () => fleet.request("POST", `/v1/calls/${calls[0].id}/approval`, { body: { decision: "allow" } }),
  };
}

async function doctor() {
  const command = [process.execPath, TOOLYARD, "doctor", "--json", "--config", "toolyard.yaml"];
  const run = new TestProcess("doctor", command, { cwd: rig.fleet.directory, env: { WITNESS_URL: rig.witness.url } });
  await rig.fleet.until(() => run.endedAt);
  const { findings } = JSON.parse(run.stdout);
  return findings.filter(({ subject, status }) => subject === "shards" || (subject === "server" && status !== "ok"));
}

test("each shard has a primary of its own, as doctor and /v1/queues say", async () => {
  expect(shardsOf(await times(3, (shard) => safeCall(placed(shard)))).size).toBe(3);
  const ports = await times(3, async (shard) => (await cluster.nodesOf(shard))[0].port);
  expect(new Set(ports).size).toBe(3);
  expect((await get("/v1/queues")).body.shards).toMatchObject(ports.map((port) => ({ node: `127.0.0.1:${port}` })));
  expect(await doctor()).toMatchObject([{ status: "ok" }]);
});

test("while a shard is down, its records answer 503, lists are partial, and the rest goes on", async () => {
  const { fleet, witness } = rig;
  const keys = [0, 1, 2].map((shard) => placed(shard));
  const keyedCalls = await Promise.all(keys.map(safeCall));
  const id = await startOn(1, "unsafe", witness.hold("through"));
  const visit = await witness.visit("through");
  const nodes = await cluster.nodesOf(1);
  for (const node of nodes.toReversed()) await cluster.kill(node);
  visit.answer();

  // At first nobody knows that it is down, and then everyone does.
  for (let round = 0; round < 2; round++) {
    const [record, ready, ...lists] = await Promise.all([`/v1/calls/${id}`, "/readyz", ...MERGED].map(timed));
    expect(record).toMatchObject({
      status: 503,
      isInTime: true,
      body: { error: { message: expect.stringMatching(/^Shard 1/) } },
    });
    expect(ready).toMatchObject({ status: 200, isInTime: true, body: { unavailable_shards: [1] } });
    const body = { partial: true, unavailable_shards: [1] };
    expect(lists).toMatchObject(MERGED.map((path) => ({ path, status: 200, isInTime: true, body })));
    expect(shardsOf(lists[0].body.data)).toEqual(new Set([0, 2]));
  }
  expect((await get("/metrics")).body).toContain('toolyard_shard_up{shard="1"} 0');
  expect(await doctor()).toMatchObject([{ status: "problem", message: expect.stringMatching(/^Shard 1/) }]);
  await expect(safeCall(keys[1])).rejects.toThrow("answered 503");
  expect(await safeCall(keys[2])).toEqual(keyedCalls[2]);
  // One of the worker's two slots still holds the call that it cannot settle.
  const others = await times(24, () => safeCall());
  expect(others).toMatchObject(Array(24).fill({ status: "completed" }));
  expect(shardsOf(others)).toEqual(new Set([0, 2]));
  const late = await fleet.addApi();
  await fleet.until(async () => (await fleet.request("GET", "/readyz", { url: late.url })).status === 200);
  expect(await safeCall({ url: late.url })).toMatchObject({ status: "completed" });

  for (const node of nodes) await cluster.revive(node);
  await untilDown(undefined);
  expect(await rig.ended(id)).toMatchObject({ status: "completed", attempts: 1 });
  expect(witness.count("through")).toBe(1);
});

test("a shard whose nodes hang is down too", async () => {
  const id = await startOn(1, "safe", "hung");
  await rig.ended(id);
  const nodes = await cluster.nodesOf(1);
  for (const node of nodes) node.pause();
  try {
    expect(await Promise.all([`/v1/calls/${id}`, "/v1/calls", "/readyz"].map(timed))).toMatchObject([
      { status: 503, isInTime: true },
      { status: 200, isInTime: true, body: { partial: true } },
      { status: 200, isInTime: true, body: { unavailable_shards: [1] } },
    ]);
    expect(await times(6, () => safeCall())).toMatchObject(Array(6).fill({ status: "completed" }));
  } finally {
    for (const node of nodes) node.resume();
  }
  await untilDown(undefined);
  expect((await get(`/v1/calls/${id}`)).status).toBe(200);
});

test("while the first shard is down, the others go on with the last catalog, and limited tools, files and new workers wait", async () => {
  const { witness, fleet } = rig;
  const [chat, nodes] = [await chatWithFile(), await cluster.nodesOf(0)];
  for (const node of nodes.toReversed()) await cluster.kill(node);
  await untilDown([0]);
  await chat.allow();
  const late = fleet.addWorker();
  const limited = await times(4, (n) => rig.startCall("unsafe_deaf", { key: `limited ${n}` }));
  expect(await times(8, () => safeCall())).toMatchObject(Array(8).fill({ status: "completed" }));
  expect((await get("/v1/tools")).status).toBe(200);
  await fleet.until(() => fleet.workers[1]?.stdout.includes("a shard is down"));
  expect([0, 1, 2, 3].map((n) => witness.count(`limited ${n}`))).toEqual([0, 0, 0, 0]);

  for (const node of nodes) await cluster.revive(node);
  expect(await Promise.all(limited.map(rig.ended))).toMatchObject(Array(4).fill({ status: "completed", attempts: 1 }));
  expect(await rig.ended(chat.id)).toMatchObject({ status: "completed", calls: [{ status: "completed" }] });
  await (await late).stop();
  await untilDown(undefined);
});

test("a permit outlasts the death of its primary, and a move of its call's slot", async () => {
  const { witness, fleet } = rig;
  await cluster.replicated(0);
  await fleet.until(async () => (await get("/readyz")).body.warnings.length === 0);
  const holder = await startOn(1, "unsafe_deaf", witness.hold("holder"));
  const visit = await witness.visit("holder");
  const waiter = await startOn(2, "unsafe_deaf", "waiter");
  await cluster.failOver(0);
  await cluster.move(1, 2);
  await untilDown(undefined);
  expect(shardsOf(await times(3, (shard) => safeCall(placed(shard)))).size).toBe(3);
  expect(witness.count("waiter")).toBe(0);

  visit.answer();
  expect(await Promise.all([holder, waiter].map(rig.ended))).toMatchObject(
    Array(2).fill({ status: "completed", attempts: 1 }),
  );
  expect(await doctor()).toMatchObject([{ status: "note", message: expect.stringMatching(/unevenly/) }]);
});
