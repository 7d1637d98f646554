import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { callOf, ENDLESS_LEASE_MS, latch, quoteResults, type Rig, startRig, textOf } from "../faults/support/rig.ts";
import { chatBody } from "../faults/support/streams.ts";
import { type Pair, type SentinelGroup, startPair, startSentinelGroup } from "../support/redis-groups.ts";

let rig: Rig;

const waitsOn = async ({ client }) =>
  Number(/cmdstat_wait:calls=(\d+)/.exec(await client.info("commandstats"))?.[1] ?? 0);

/** Resolves once a whole WAIT has begun and ended. */
async function anotherWait(redis) {
  const before = await waitsOn(redis);
  await rig.fleet.until(async () => (await waitsOn(redis)) >= before + 2);
}

/** An accepted chat whose model asks for an unsafe call once `ask` is called. That resolves when Redis has the call's start. */
async function startChat(name: string) {
  const reply = latch();
  const asking = ({ round, results }) =>
    round === 0 ? { calls: [callOf("unsafe", name)], hold: reply.opened } : quoteResults({ results });
  const id = await rig.startGeneration(rig.script(name, ...Array(5).fill(asking)));
  return {
    reply,
    async ask() {
      reply.open();
      await rig.fleet.until(async () => (await rig.read(id)).calls[0]?.status === "running");
    },
    async expectRanOnce() {
      expect([textOf(await rig.ended(id)), rig.witness.count(name)]).toEqual([`done ${name}`, 1]);
    },
  };
}

describe("with a replica, and nobody to promote it", () => {
  const LEASE_MS = 2000;
  let pair: Pair;

  beforeAll(async () => {
    pair = await startPair();
    rig = await startRig({ apis: 0, workers: 0, redis: pair.primary, limits: { lease_ms: LEASE_MS } });
    await Promise.all([rig.fleet.addApi(rig.proxied), rig.fleet.addWorker(rig.proxied)]);
  });
  afterAll(async () => {
    await rig?.stop();
    await pair?.stop();
  });

  test("while it lags, unsafe calls wait and share their WAITs, safe ones run, and a 202 is a true 503", async () => {
    const { fleet, witness } = rig;
    const keys = Array.from({ length: 40 }, (_, number) => `lagging ${number}`);
    const keyed = { body: chatBody(rig.script("keyed", "ok")), headers: { "idempotency-key": "keyed" } };
    pair.replica.pause();
    const waitsBefore = await waitsOn(pair.primary);
    const unsafe = Promise.all(keys.map((key) => fleet.call("unsafe", { key })));
    const refused = await Promise.all([
      fleet.request("POST", "/v1/generations", { body: chatBody(rig.script("keyless", "ok")) }),
      fleet.request("POST", "/v1/calls", { body: { ...callOf("safe", "keyless"), background: true } }),
      fleet.request("POST", "/v1/generations", keyed),
      fleet.request("POST", "/v1/generations", keyed),
    ]);
    for (const { status, body } of refused)
      expect([status, body.error?.message]).toEqual([503, expect.stringMatching(/replicas/)]);
    expect(await fleet.call("safe", { key: "safe" })).toMatchObject({ status: "completed" });
    expect(keys.filter(witness.count)).toEqual([]);

    pair.replica.resume();
    expect((await unsafe).map(({ status, attempts }) => [status, attempts])).toEqual(keys.map(() => ["completed", 1]));
    expect((await waitsOn(pair.primary)) - waitsBefore).toBeLessThan(keys.length);
    expect(await fleet.request("POST", "/v1/generations", keyed)).toMatchObject({ status: 202 });
    expect([rig.asked("keyless").length, witness.count("keyless")]).toEqual([0, 0]);
  });

  test("with wait_replicas 0, neither an unsafe call nor a 202 waits while it lags", async () => {
    const hasty = await startRig({ redis: pair.primary, config: { redis: { prefix: "hasty", wait_replicas: 0 } } });
    onTestFinished(async () => {
      pair.replica.resume();
      await hasty.stop();
      await pair.replicated();
    });
    pair.replica.pause();
    const body = { ...callOf("unsafe", "hasty"), background: true };
    const accepted = await hasty.fleet.request("POST", "/v1/calls", { body });
    expect(accepted.status).toBe(202);
    expect([textOf(await hasty.ended(accepted.body.id)), hasty.witness.count("hasty")]).toEqual(["done hasty", 1]);
  });

  test("with wait_replicas 2 it is one too few, so a background request that auto accepts is a 503", async () => {
    const { fleet } = rig;
    const strict = await fleet.addApi({ config: { redis: { wait_replicas: 2 } } });
    onTestFinished(() => strict.destroy());
    const body = { ...callOf("safe", "too few"), background: true };
    const answers = await Promise.all(
      [fleet.url, strict.url].map((url) => fleet.request("POST", "/v1/calls", { url, body })),
    );
    expect(answers.map(({ status }) => status)).toEqual([202, 503]);
    expect(answers[1].body.error.message).toMatch(/replicas/);
  });

  test("once it has vanished, even a new worker waits three leases, and then sends no WAIT", async () => {
    const { fleet, witness } = rig;
    const chat = await startChat("vanished");
    await fleet.workers[0].destroy();
    const cutAt = performance.now();
    await pair.cutOff();
    await fleet.addWorker(rig.proxied);
    chat.reply.open();
    await fleet.apis[0].waitForLog("a replica of Redis has vanished");
    await witness.visit("vanished");
    expect(performance.now() - cutAt).toBeGreaterThan(3 * LEASE_MS);
    await chat.expectRanOnce();

    await fleet.until(async () => (await fleet.request("GET", "/readyz")).body.warnings.length === 0);
    const waits = await waitsOn(pair.primary);
    await rig.ended(await rig.startCall("unsafe", { key: "alone" }));
    expect([await waitsOn(pair.primary), witness.count("alone")]).toEqual([waits, 1]);
  });

  test("a start that a failover has lost is not confirmed by the new primary", async () => {
    const { fleet, proxy } = rig;
    await pair.rejoin();
    await pair.replicated();
    // Two for the 202 and one for the start show that both processes have counted it again.
    await fleet.until(async () => {
      const before = await waitsOn(pair.primary);
      await rig.ended(await rig.startCall("unsafe", { key: "counted" }));
      return (await waitsOn(pair.primary)) >= before + 3;
    });
    const chat = await startChat("lost");
    await pair.cutOff();
    await chat.ask();
    await anotherWait(pair.primary);

    await pair.replica.client.replicaof("NO", "ONE");
    proxy.targetPort = pair.replica.port;
    await pair.primary.down("SIGKILL");
    await chat.expectRanOnce();
  });
});

describe("under three sentinels", () => {
  let group: SentinelGroup;

  beforeEach(async () => {
    group = await startSentinelGroup({ downAfterMs: 1500 });
    // Nobody hears +switch-master, as when it is sent while a client reconnects.
    for (const { client } of group.sentinels) await client.acl("SETUSER", "default", "-subscribe");
    const { pair, settings } = group;
    rig = await startRig({ redis: pair.primary, config: { redis: settings }, limits: { lease_ms: ENDLESS_LEASE_MS } });
  }, 90_000);
  afterEach(async () => {
    await rig?.stop();
    await group?.stop();
  });

  test("a primary that has been replaced, and still takes writes, is left for the new one", async () => {
    const { fleet } = rig;
    // Or the sentinels would demote it after some ten seconds, which also drives its clients away.
    await group.pair.primary.client.acl("SETUSER", "default", "-slaveof", "-replicaof");
    await group.failOver();
    const { primary, replica: old } = group.pair;
    const { id } = await fleet.until(() =>
      fleet.call("safe", { key: "replaced" }, { background: true, headers: { "idempotency-key": "replaced" } }),
    );

    expect(await primary.client.exists(fleet.keys.root(id))).toBe(1);
    expect(await waitsOn(old)).toBeGreaterThan(0);
    expect(await old.client.info("replication")).toContain("role:master");
  });

  test("calls wait while a vanished replica could be promoted, and go on once most sentinels call it down", async () => {
    const { pair, sentinels } = group;
    const chat = await startChat("orphan");
    await pair.cutOff();
    await chat.ask();
    await rig.fleet.workers[0].waitForLog("a replica of Redis has vanished");
    await anotherWait(pair.primary);
    expect(rig.witness.count("orphan")).toBe(0);

    for (const { client } of sentinels.slice(1)) await client.acl("SETUSER", "default", "-sentinel|master");
    await pair.replica.down("SIGKILL");
    await sentinels[0].process.waitForLog("+sdown slave");
    await anotherWait(pair.primary);
    expect(rig.witness.count("orphan")).toBe(0);

    await sentinels[1].client.acl("SETUSER", "default", "+sentinel");
    await chat.expectRanOnce();
  });
});
