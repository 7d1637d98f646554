import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { keyNames } from "../support/keys.ts";
import type { Link } from "../support/proxy.ts";
import { callOf, GUARDED, quoteResults, type Rig, startRig } from "./support/rig.ts";
import { chatBody, streamChat } from "./support/streams.ts";

const QUEUE = keyNames().callQueue();
const subscribers = (link: Link) => link.subscriber;
/** A subscriber that heard nothing at all would replace its connection, so the answers to its own commands pass. */
const messages = (link: Link, chunk: Buffer) =>
  link.subscriber && !/^(\*3\r\n\$9\r\nsubscribe\r\n.*\r\n.*\r\n:\d\r\n)+$/.test(String(chunk));

let rig: Rig;
beforeAll(async () => {
  const config = { tools: { safe_deaf: { approval: "required" } } };
  // No process dies here, and the bursts keep them busy, so the lease is the default one.
  rig = await startRig({
    apis: 0,
    workers: 0,
    config,
    limits: { lease_ms: 10_000 },
    redis: { args: ["--appendonly", "no"] },
  });
  await Promise.all([rig.fleet.addApi(rig.proxied), rig.fleet.addWorker({ ...rig.proxied, ...GUARDED })]);
});
afterEach(() => rig.proxy.release());
afterAll(() => rig?.stop());

/** Sends chats of that many echo calls each, all at once. Answers with how many results the models got right. */
async function burst(chats: number, { calls, times = 1 }: { calls: number; times?: number }) {
  const texts = Array.from({ length: calls }, (_, position) => position.toString(36));
  const round = { calls: texts.map((text) => ({ name: "echo", arguments: { text, times } })) };
  const count = ({ results }) => String(results.filter((result, at) => result === texts[at].repeat(times)).length);
  const answers = await Promise.all(
    Array.from({ length: chats }, () => rig.fleet.chat(chatBody(rig.script(`burst ${Math.random()}`, round, count)))),
  );
  return answers.reduce((sum, { text }) => sum + Number(text), 0);
}

describe("with pub/sub messages lost", () => {
  test("a cancel still reaches the tool and the calls below it", async () => {
    const { fleet, witness, proxy } = rig;
    const child = callOf("unsafe", witness.hold("child"));
    const id = await rig.startGeneration(
      rig.script("tree", { calls: [{ name: "unsafe_parent", arguments: { key: "parent", child } }] }),
    );
    const visit = await witness.visit("child");

    proxy.hold("replies", messages);
    await fleet.request("POST", `/v1/generations/${id}/cancel`);
    await fleet.until(() => visit.state === "dropped");
    expect(proxy.held("replies")).toContain('"status":"cancelled"');
    await fleet.until(async () => (await rig.read(id)).calls.every((call) => call.stopped_at));
    expect(witness.count("parent/after")).toBe(0);
  });

  test("a stream still gets every event, and 2,000 waits all end", async () => {
    const { fleet, proxy } = rig;
    proxy.hold("replies", messages);
    const stream = streamChat(
      fleet.url,
      rig.script("stream", { text: "One. ", calls: [callOf("safe", "a")] }, quoteResults),
    );
    const answered = burst(125, { calls: 16 });
    // Looked for now, since a subscriber that hears nothing for long drops its connection with what is held.
    await fleet.until(() => proxy.held("replies").includes('"status":"completed"'));
    expect(await answered).toBe(2000);
    expect([await stream.ended, stream.text]).toEqual(["done", "One. done a"]);
  }, 120_000);

  test("a stream whose generation sleeps still hears of its end", async () => {
    const { fleet, proxy } = rig;
    const other = await fleet.addApi();
    const stream = streamChat(fleet.url, rig.script("sleeps", { calls: [callOf("safe_deaf", "never")] }));
    const [{ generation_id: id }] = await fleet.until(async () => {
      const { data } = (await fleet.request("GET", "/v1/calls?status=awaiting_approval")).body;
      return data.length > 0 && data;
    });
    // Its reader has looked at the log since it fell asleep, and then not for two checks: each look gives it 6 s.
    await fleet.until(async () => {
      const { followedUntil } = JSON.parse(await fleet.redis.client.hget(fleet.keys.root(id), "state"));
      return followedUntil < Date.now() + 1500;
    });
    proxy.hold("replies", messages);
    await fleet.request("POST", `/v1/generations/${id}/cancel`, { url: other.url });
    await fleet.until(() => proxy.held("replies").includes("generation.finished"));
    await Promise.all([stream.ended, other.stop()]);
    expect(stream.error).toMatchObject({ code: "cancelled" });
  });

  test("a subscriber whose connection drops catches up, and hears again", async () => {
    const { fleet, witness, proxy } = rig;
    const id = await rig.startCall("unsafe", { key: witness.hold("dropped") });
    const visit = await witness.visit("dropped");
    proxy.hold("replies", messages);
    await fleet.request("POST", `/v1/calls/${id}/cancel`);
    await fleet.until(() => proxy.held("replies").includes(id));
    expect(proxy.cut(subscribers)).toBe(2);
    proxy.release();

    await fleet.until(() => visit.state === "dropped");
    await fleet.until(async () => (await fleet.redis.client.pubsub("NUMSUB", fleet.keys.broadcast))[1] === 2);
  });
});

describe("jobs are only envelopes", () => {
  test("1,000 instant calls all give their results, and leave no job", async () => {
    expect(await burst(100, { calls: 10 })).toBe(1000);
    await rig.fleet.until(async () => (await rig.fleet.redis.client.keys(QUEUE.allCallJobs)).length === 0);
  }, 120_000);

  test("large results do not pile up in the queue's event stream", async () => {
    const { client } = rig.fleet.redis;
    expect(await burst(5, { calls: 10, times: 200_000 })).toBe(50);
    expect(await client.xlen(QUEUE.events)).toBeLessThan(400);
    expect(await client.memory("USAGE", QUEUE.events, "SAMPLES", 0)).toBeLessThan(100_000);
  }, 120_000);

  test("a reply that is lost with its connection makes no step happen twice", async () => {
    const { fleet, witness, proxy } = rig;
    for (const answer of ["claimed", "saved", "submitted", "started", "settled"]) {
      proxy.holdFrom("replies", `"answer":"${answer}"`);
      const prompt = rig.script(answer, { text: "One. ", calls: [callOf("unsafe", answer)] }, quoteResults);
      const stream = streamChat(fleet.url, prompt);
      await fleet.until(() => proxy.held("replies") !== "");
      expect(proxy.cut((link) => link.held.replies.length > 0)).toBe(1);
      proxy.release();
      expect([await stream.ended, stream.text]).toEqual(["done", `One. done ${answer}`]);
      expect([witness.count(answer), rig.asked(answer).length]).toEqual([1, 2]);
    }
    // A generation in the background is claimed through its job.
    for (const answer of ["created", "claimed"]) {
      proxy.holdFrom("replies", `"answer":"${answer}"`);
      const prompt = rig.script(`${answer} later`, "Done.");
      const accepted = rig.startGeneration(prompt);
      await fleet.until(() => proxy.held("replies") !== "");
      expect(proxy.cut((link) => link.held.replies.length > 0)).toBe(1);
      proxy.release();
      expect([(await rig.ended(await accepted)).status, rig.asked(prompt).length]).toEqual(["completed", 1]);
    }
  });
});
