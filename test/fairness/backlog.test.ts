import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { callsOf, JOURNAL } from "../support/call-steps.ts";
import { CHAT, send } from "../support/doors.ts";
import { type Fleet, startFleet } from "../support/fleet.ts";
import { monitor } from "../support/monitor.ts";

const LEASE_MS = 2000;

const files = {
  ...JOURNAL,
  "tools.mjs": `import { note } from "./journal.mjs";
  export default (yard) => {
    for (const name of ["work", "doomed"]) yard.tool({ name }, (args) => (note(args), "done " + args.n));
    yard.tool({ name: "brief", timeoutMs: ${2 * LEASE_MS} }, () => "done");
  };`,
};
const config = {
  modules: ["./tools.mjs"],
  // Two chats are claimed as they are saved, and any more through their jobs.
  api: { concurrency: 4 },
  limits: { lease_ms: LEASE_MS, max_parallel_calls: 2 },
};

let fleet: Fleet;
const { get, post, cancel, notes, generate, generationEnded } = callsOf(() => fleet);
const resume = () => post("/v1/pools/default/resume");

beforeAll(async () => {
  fleet = await startFleet({ files, config });
});
afterAll(() => fleet?.stop());
// Behind a pause, calls wait as they do behind any backlog.
beforeEach(() => post("/v1/pools/default/pause"));
afterEach(resume);

const dueAt = async (id: string) => Number(await fleet.redis.client.zscore(fleet.keys.of(id).due, id));
const rests = (id: string) => fleet.until(async () => (await dueAt(id)) > Date.now() + 10 * LEASE_MS);
const queuedChats = (count: number) =>
  fleet.until(async () => {
    const ids = new Set((await get("/v1/calls?status=queued&limit=100")).data.map((call) => call.generation_id));
    return ids.size === count && [...ids];
  });

test("a chat whose calls are in a backlog costs one read now and then, and in the end gets its results", async () => {
  const scene = "backlog";
  const callsFrom = (first: number) => [0, 1, 2].map((n) => ["work", { scene, n: first + n }]);
  const prompt = (first: number) =>
    callsFrom(first)
      .map(([name, args]) => `/${name} ${JSON.stringify(args)}`)
      .join("\n");
  const stream = (first: number) =>
    send(CHAT, fleet.url, { model: "demo", messages: [{ role: "user", content: prompt(first) }] }, { stream: true });
  const [whole, fromMemory] = [fleet.chat(prompt(0)), stream(3)];
  await queuedChats(2);
  const [fromLog, background] = [stream(6), await generate(callsFrom(9))];
  const ids = await queuedChats(4);
  await Promise.all(ids.map(rests));

  // By chat: when it was read, since any other command named it.
  const readsAt = ids.map(() => []);
  const stopMonitor = await monitor(fleet.redis.client, (words) => {
    const reads = readsAt[ids.findIndex((id) => words.join().includes(id.slice("gen_".length)))];
    // The gauges read the pool's oldest call.
    if (!reads || (words[0] === "HGET" && words[2].startsWith("call:"))) return;
    if (words[0] === "hmget" && words.at(-1) === "state") reads.push(Date.now());
    else reads.length = 0;
  });
  onTestFinished(stopMonitor);
  // A check comes each half lease. Within three, so would a sweep, a lock's renewal, or a read of a call or of the log.
  await fleet.until(() => readsAt.every((reads) => reads.at(-1) - reads.at(-3) > 0.9 * LEASE_MS));
  stopMonitor();

  await resume();
  await Promise.all([fromMemory.ended, fromLog.ended]);
  const results = (first: number) => new RegExp(`^[^]*?done ${first}\\D+${first + 1}\\D+${first + 2}\\D*$`);
  for (const [position, { text }] of [await whole, fromMemory, fromLog].entries())
    expect(text).toMatch(results(3 * position));
  expect((await generationEnded(background)).status).toBe("completed");
  expect(notes({ scene })).toHaveLength(12);
});

test("such a chat goes on when its call is cancelled, times out, or its tool is paused", async () => {
  const [cancelled, blocked, late] = await Promise.all(
    ["work", "doomed", "brief"].map((name) => generate([[name, {}]])),
  );
  await Promise.all([cancelled, blocked].map(rests));
  await cancel((await get(`/v1/generations/${cancelled}`)).calls[0].id);
  expect(await generationEnded(cancelled)).toMatchObject({ status: "completed", calls: [{ status: "cancelled" }] });
  expect(await generationEnded(late)).toMatchObject({ status: "completed", calls: [{ status: "timed_out" }] });
  await post("/v1/tools/doomed/pause");
  expect(await generationEnded(blocked)).toMatchObject({ status: "completed", calls: [{ error: { code: "paused" } }] });
});

test("such a chat gets a new coordinator when its API dies, and need not wait for its turn", async () => {
  const id = await generate([["work", {}]]);
  await rests(id);
  // As if an API that has since died had claimed it.
  const { client } = fleet.redis;
  const [key, { roll, processes }] = [fleet.keys.root(id), fleet.keys.of(id)];
  const stateOf = async () => JSON.parse(await client.hget(key, "state"));
  await client.hset(key, "state", JSON.stringify({ ...(await stateOf()), owner: "dead/1" }));
  const report = { ...JSON.parse((await client.hvals(roll))[0]), id: "dead", role: "api", pools: [] };
  await client.multi().hset(roll, "dead", JSON.stringify(report)).zadd(processes, 1, "dead").exec();
  await fleet.until(async () => (await stateOf()).epoch === 2);
  await resume();
  expect(await generationEnded(id)).toMatchObject({ status: "completed", gaps: [{ reason: "recovery" }] });
});
