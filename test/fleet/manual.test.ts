import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { startFleet } from "../support/fleet.ts";
import { startHttpServer } from "../support/http-server.ts";

function examplesOf(page) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8");
  return [...text.matchAll(/```yaml\n(.*?)```/gs)].map(([, example]) => parse(example));
}

test("the examples in docs/fleet.md and docs/security.md make a working fleet", async () => {
  const server = await startHttpServer(() => "rendered");
  onTestFinished(server.close);
  const config = Object.assign({}, ...examplesOf("fleet.md"), ...examplesOf("security.md"));
  Object.assign(config.http_tools.render, { url: server.url, allow_private: true });
  const fleet = await startFleet({ config, apis: 0, workers: 0 });
  onTestFinished(() => fleet.stop());
  const env = { SHOP_KEY: "shop", OPS_KEY: "ops", GRAPHS_KEY: "graphs" };
  await Promise.all([fleet.addApi({ env }), fleet.addWorker({ pools: ["heavy"] })]);

  expect(await fleet.call("render", {}, { key: "ops" })).toMatchObject({ status: "completed", pool: "heavy" });
  expect(await fleet.call("render", {}, { key: "shop" })).toMatchObject({ error: { code: "not_allowed" } });
  expect((await fleet.chat("hello", { key: "shop" })).status).toBe(200);
  expect((await fleet.request("GET", "/v1/queues", { key: "graphs" })).body.data).toMatchObject([{ pool: "heavy" }]);
});
