import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { TestProcess } from "../support/process.ts";
import { startRedis } from "../support/redis.ts";
import { startCollector } from "../telemetry/collector.ts";
import { scrape } from "../telemetry/scrape.ts";
import { KEYS, PATH, readYaml, run } from "./files.ts";
import { replayImage } from "./replay-image.ts";

let folder, image;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "toolyard-image-"));
  image = await replayImage(folder);
}, 900_000);
afterAll(() => rm(folder, { recursive: true, force: true }), 300_000);

/** Starts a service as compose would, but on loopback and a free port. */
async function startService(name, readyMessage, env) {
  const inImage = (word) => (word.startsWith("/") ? join(image.root, word) : word);
  const command = readYaml("compose.yaml").services[name].command.map(
    (word) => ({ "0.0.0.0": "127.0.0.1", 8080: "0" })[word] ?? word,
  );
  const service = new TestProcess(name, [...JSON.parse(image.ENTRYPOINT).map(inImage), ...command], {
    cwd: inImage(image.WORKDIR),
    env: {
      ...Object.fromEntries(Object.entries(image.env).map(([key, value]) => [key, inImage(value)])),
      ...env,
      PATH,
    },
  });
  onTestFinished(() => service.destroy());
  service.url = (await service.waitForLog(readyMessage)).url;
  return service;
}

test("the image has no build tools, is not root, and was replayed on its own Node", async () => {
  const installed = (name) => existsSync(join(image.root, "app/node_modules", name));
  expect(["fastify", "esbuild", "typescript", "vitest"].filter(installed)).toEqual(["fastify"]);
  expect(image.USER).toMatch(/^[1-9]\d*:/);
  expect(image.image).toBe(`node:${(await run("node", ["--version"])).match(/\d+/)}-slim`);
});

test("its API and worker run a chat, serve their probes, export traces, and exit 0 on SIGTERM", async () => {
  const [redis, collector] = await Promise.all([startRedis(), startCollector()]);
  onTestFinished(() => Promise.all([redis.stop(), collector.close()]));
  const env = { REDIS_URL: redis.url, OTEL_EXPORTER_OTLP_ENDPOINT: collector.url };
  const services = await Promise.all([
    startService("api", "api listening", { ...env, ...KEYS }),
    startService("worker", "worker ready", env),
  ]);
  const [api] = services;

  const answer = await fetch(`${api.url}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${KEYS.TOOLYARD_APP_KEY}` },
    body: JSON.stringify({ model: "demo", messages: [{ role: "user", content: '/calc {"expression":"1234*5678"}' }] }),
  });
  expect((await answer.json()).choices[0].message.content).toContain("7006652");
  for (const { url } of services) {
    for (const path of ["/healthz", "/readyz"]) expect((await fetch(url + path)).status).toBe(200);
  }
  expect((await fetch(`${api.url}/dashboard`)).status).toBe(200);
  const { sum } = await scrape(
    services.map(({ url }) => url),
    KEYS.TOOLYARD_VIEWER_KEY,
  );
  expect(sum("toolyard_calls_total", { tool: "calc", status: "completed" })).toBe(1);

  expect(await Promise.all(services.map((service) => service.stop()))).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(collector.spans.map(({ name }) => name)).toEqual(expect.arrayContaining(["chat demo", "execute_tool calc"]));
});

test("its native image library works, although no install script ran", async () => {
  const script = `require("sharp")({ create: { width: 3, height: 2, channels: 3, background: "red" } }).png()
    .toBuffer((error, _, info) => console.log(error ?? info.width))`;
  expect(await run("node", ["-e", script], { cwd: join(image.root, "app") })).toBe("3\n");
});
