import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { usage as usageCommand } from "../../apps/cli/src/commands/usage.ts";
import { chunk } from "../providers/streams.ts";
import { startFleet } from "../support/fleet.ts";
import { call } from "../support/held-tool.ts";
import { byRound } from "../support/model-server.ts";
import { ADMIN, startScene, used } from "./scene.ts";

const DAY_MS = 86_400_000;
const dayOf = (daysAgo: number) => new Date(Date.now() - daysAgo * DAY_MS).toISOString().slice(0, 10);
const TENANTS = ["shop", "bank", "odd", "eraser", "resender", "past", "wide", "repriced", "cli"];

let scene, fleet, model;

beforeAll(async () => {
  scene = await startScene(Object.fromEntries(TENANTS.map((name) => [name, undefined])));
  ({ fleet, model } = scene);
});
afterAll(() => scene?.stop());

test("every step is priced, outlasts its record, and is in the audit log", async () => {
  const cached = used(1000, 10, { cached_tokens: 600, cache_write_tokens: 100 });
  model.script(byRound({ calls: [call("look", "a")], usage: used(100, 20) }, { text: "ok", usage: cached }));
  const { id } = (await scene.chat("shop", { user: "ann" })).body;
  expect(await fleet.apis[0].waitForLog((line) => line.audit && line.generation_id === id && line.model)).toMatchObject(
    {
      audit: "generation.finished",
      model: "acme/m",
      user: "ann",
      usage: used(1100, 30, { cached_tokens: 600 }),
    },
  );
  await fleet.request("DELETE", `/v1/generations/${id}`, { key: "shop" });
  expect(await scene.usage("shop")).toEqual([
    { requests: 2, input_tokens: 1100, cached_input_tokens: 600, output_tokens: 30, cost: 0.00147 },
  ]);
});

test("the longest pattern gives the price, sums are exact, and a plain key sees only its tenant", async () => {
  model.script(() => ({ text: "ok", usage: used(700_000, 1_000_000) }));
  for (const name of ["mini", "mini", "mini", "free"]) await scene.chat("bank", { model: `acme/${name}` });
  expect(await scene.usage("bank", "group_by=tenant,model")).toMatchObject([
    { tenant: "bank", model: "acme/free", requests: 1, cost: null },
    { tenant: "bank", model: "acme/mini", requests: 3, cost: 0.3000021 },
  ]);
  expect(await scene.usage(ADMIN, "group_by=tenant")).toMatchObject([{ tenant: "bank" }, { tenant: "shop" }]);
  expect(await scene.usage(ADMIN, "tenant=shop")).toMatchObject([{ requests: 2 }]);
  expect((await scene.get("/v1/usage?tenant=shop", "bank")).error.code).toBe("forbidden");
});

test("a new price leaves what was used before as it was", async () => {
  model.script(() => ({ text: "ok", usage: used(0, 100_000) }));
  await scene.chat("repriced");
  await fleet.reload({ providers: { acme: { ...scene.providers.acme, prices: { m: { input: 0, output: 1 } } } } });
  await scene.chat("repriced");
  await fleet.reload({ providers: scene.providers });
  expect(await scene.usage("repriced")).toMatchObject([{ cost: 1.1 }]);
});

test("numbers that cannot be right take nothing off the totals", async () => {
  model.script(() => ({ text: "ok", usage: used(10.2, -5, { cached_tokens: 1e30 }) }));
  expect((await scene.chat("odd")).status).toBe(200);
  expect(await scene.usage("odd")).toMatchObject([{ input_tokens: 10, cached_input_tokens: 10, output_tokens: 0 }]);
});

test("a request counts although its generation is erased under it", async () => {
  model.script(() => ({ sse: [{ ...chunk({ content: "It" }), usage: used(7, 1) }], hold: true }));
  const id = await scene.start("eraser");
  await fleet.until(async () =>
    (await fleet.redis.client.lrange(fleet.keys.events(id), 0, -1)).join().includes('"It"'),
  );
  await fleet.request("DELETE", `/v1/generations/${id}`, { key: "eraser" });
  expect(await fleet.until(async () => (await scene.usage("eraser"))[0])).toMatchObject({ input_tokens: 7 });
});

test("the steps that a resent chat inherits are not counted again", async () => {
  model.script(byRound({ calls: [call("hold", "resent")] }, "ok"));
  const client = new AbortController();
  const first = scene.chat("resender", { signal: client.signal }).catch(() => undefined);
  await scene.tool.started("resent");
  client.abort();
  await first;
  await fleet.until(async () => (await scene.get("/v1/generations?status=cancelled", "resender")).data[0]);
  await scene.tool.release("resent");
  const { id } = (await scene.chat("resender")).body;
  expect((await scene.get(`/v1/generations/${id}`, "resender")).resumed_from).toBeDefined();
  expect(await scene.usage("resender")).toMatchObject([{ requests: 2, input_tokens: 20 }]);
});

test("a range takes the hours that it overlaps, and whole days where the hours have gone", async () => {
  const { client } = fleet.redis;
  const [expired, old, recent] = [dayOf(402), dayOf(100), dayOf(2)];
  for (const day of [expired, old, recent]) {
    await client.hset(fleet.keys.usageDays(day.slice(0, 7), "past"), `${day.slice(8)} acme/m`, "3 30 0 3");
  }
  await client.hset(fleet.keys.usageHours(recent, "past"), "08 acme/m", "1 10 0 1", "09 acme/m", "2 20 0 2");
  const rows = async (query) =>
    (await scene.usage("past", query)).map(({ day, hour, requests }) => [day ?? hour, requests]);

  expect(await rows("group_by=day")).toEqual([
    [old, 3],
    [recent, 3],
  ]);
  expect(await rows(`group_by=day&from=${old}&to=${old}`)).toEqual([[old, 3]]);
  expect(await rows("group_by=hour")).toEqual([
    [null, 3],
    [`${recent}T08:00:00.000Z`, 1],
    [`${recent}T09:00:00.000Z`, 2],
  ]);
  expect(await rows(`group_by=day&from=${recent}T10:30:00%2B01:00`)).toEqual([[recent, 2]]);
  expect(await rows(`group_by=day&from=${old}T23:00Z&to=${recent}T09:00:00Z`)).toEqual([
    [old, 3],
    [recent, 1],
  ]);
  expect(await rows("from=0001-01-01&to=2000-01-01")).toEqual([]);
  expect(await rows("from=9999-12-31")).toEqual([]);
});

test("made-up models' names cannot grow a hash without bound, nor an answer", async () => {
  const fields = Object.fromEntries(Array.from({ length: 4096 }, (_, n) => [`01 acme/${n}`, "1 1 0 1"]));
  for (let month = 0; month < 14; month++) {
    const date = new Date();
    date.setUTCMonth(date.getUTCMonth() - month, 1);
    for (const { usageDays } of fleet.keys.shards) {
      await fleet.redis.client.hset(usageDays(date.toISOString().slice(0, 7), "wide"), fields);
    }
  }
  model.script(() => "ok");
  await scene.chat("wide", { model: "acme/one-more" });
  expect(await scene.usage("wide", `group_by=model&from=${dayOf(1)}`)).toContainEqual(
    expect.objectContaining({ model: "(other)", input_tokens: 10 }),
  );
  expect((await scene.get("/v1/usage?group_by=day,model", "wide")).error.message).toMatch(/more than 50000 rows/);
});

test.each([
  ["from=yesterday", "from", /a date such as/],
  ["to=2026-02-30", "to", /a date such as/],
  ["from=2026-12-01T09:00:00", "from", /a date such as/],
  ["from=2026-12-02&to=2026-12-01", "from", /must be before/],
  ["group_by=day,week", "group_by", /no group "week"/],
  ["group_by=day&group_by=hour", "group_by", /group_by/],
  ["form=2026-12-01", "form", /form/],
])("?%s is refused", async (query, param, message) => {
  const { status, body } = await fleet.request("GET", `/v1/usage?${query}`, { key: "shop" });
  expect([status, body.error]).toMatchObject([400, { param, message: expect.stringMatching(message) }]);
});

test("the command prints a table or CSV, in which a model's name stays text", async () => {
  model.script(() => "ok");
  await scene.chat("cli", { model: "acme/m\u001b[2J,=1" });
  const printed = [];
  vi.stubEnv("TOOLYARD_API_KEY", "cli");
  const write = vi.spyOn(process.stdout, "write").mockImplementation((text) => printed.push(text) > 0);
  try {
    for (const csv of [false, true]) await usageCommand({ url: fleet.url, groupBy: "tenant,model", csv });
  } finally {
    write.mockRestore();
    vi.unstubAllEnvs();
  }
  expect(printed.join("").split("\n")).toEqual([
    "TENANT  MODEL               REQUESTS  INPUT TOKENS  CACHED INPUT TOKENS  OUTPUT TOKENS     COST",
    "cli     acme/m\\u001b[2J,=1         1            10                    0              5  0.00007",
    "tenant,model,requests,input_tokens,cached_input_tokens,output_tokens,cost",
    'cli,"acme/m\\u001b[2J,=1",1,10,0,5,0.00007',
    "",
  ]);
});

test("the example in docs/usage.md answers as it says", async () => {
  const page = readFileSync(new URL("../../docs/usage.md", import.meta.url), "utf8");
  const [{ providers, keys }, answer] = [...page.matchAll(/```\w+\n(.*?)```/gs)].map(([, block]) => parse(block));
  const openai = { ...providers.openai, ...model.provider };
  await fleet.reload({
    providers: { ...scene.providers, openai },
    keys: [{ ...keys[0], name: "manual", key: "manual" }],
  });
  model.script(() => ({ text: "ok", usage: used(1000, 10, { cached_tokens: 600 }) }));
  await scene.chat("manual", { model: "openai/gpt-6" });
  expect(await scene.get(`/v1/usage?from=${dayOf(1)}&to=${dayOf(0)}&group_by=model`, "manual")).toEqual(answer);
});

test("every key of usage expires", async () => {
  const { client } = fleet.redis;
  const names = (await client.keys(fleet.keys.allUsage)).filter((name) => !/:(past|wide)$/.test(name));
  const days = await Promise.all(names.map(async (name) => Math.round((await client.pttl(name)) / DAY_MS)));
  expect([...new Set(days)].sort((a, b) => a - b)).toEqual([0, 32, 35, 400, 401]);
});

test("usage_retention_ms sets when the totals expire, and the hours do not outlast it", async () => {
  const config = { providers: scene.providers, limits: { usage_retention_ms: 10 * DAY_MS } };
  const brief = await startFleet({ config, workers: 0 });
  onTestFinished(() => brief.stop());
  model.script(() => "ok");
  await brief.chat("Hello?", { model: "acme/m" });
  const [{ tenant, day }] = (await brief.request("GET", "/v1/usage?group_by=tenant,day")).body.data;
  const [{ id }] = (await brief.request("GET", "/v1/generations")).body.data;
  const { usageDays, usageHours, usageTenants } = brief.keys.of(id);
  const names = [usageDays(day.slice(0, 7), tenant), usageHours(day, tenant), usageTenants];
  const days = await Promise.all(names.map(async (name) => Math.round((await brief.redis.client.pttl(name)) / DAY_MS)));
  expect(days).toEqual([10, 10, 11]);
});
