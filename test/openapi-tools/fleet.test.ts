import { readFileSync } from "node:fs";
import { SOURCE_KINDS } from "@toolyard/core/config";
import { resultText } from "@toolyard/core/model";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { startFleet } from "../support/fleet.ts";
import { startHttpServer } from "../support/http-server.ts";
import { bodyOf, FILE_BYTES, formOf, openApi, schemaRef, withOperation } from "./api.ts";

const KEY = "the-callers-own-api-key";
const SECRET = "the-client-secret";
const TOKEN = "the-access-token";
const upload = { type: "object", properties: { file: { type: "string", format: "binary" } } };
const CRM = openApi({
  "/logo": { get: { operationId: "getLogo" } },
  "/refunds": { post: { operationId: "createRefund", ...bodyOf(upload, "multipart/form-data") } },
  "/broken": { post: { operationId: "getBroken", ...bodyOf(schemaRef("Gone")) } },
  "/all": { delete: { operationId: "dropAll" } },
});

let fleet, server;
let isSpecUp = false;
const admin = { key: KEY };
const listed = async () => (await fleet.request("GET", "/v1/tools", admin)).body;
const sourceNamed = async (name) => (await listed()).sources.find((source) => source.name === name);

beforeAll(async () => {
  server = await startHttpServer({
    "/token": () => ({ access_token: TOKEN }),
    "/logo": (_, response) => response.writeHead(200, { "content-type": "image/png" }).end(FILE_BYTES),
    "/refunds": ({ headers }) => ({ type: "text", by: headers.authorization }),
    "/spec": (_, response) => (isSpecUp ? withOperation({}) : response.writeHead(503).end()),
    "/x": () => "done",
    "/invoices": () => "billed",
  });
  const { crm } = parse(/```yaml\n(.*?)```/s.exec(readFileSync("docs/openapi.md", "utf8"))[1]).openapi;
  const oauth = { ...crm.oauth, token_url: `${server.url}/token` };
  fleet = await startFleet({
    env: { CRM_SECRET: SECRET },
    files: {
      "crm.yaml": JSON.stringify(CRM),
      "billing.yaml": JSON.stringify(withOperation({}, { path: "/invoices" })),
    },
    workers: 0,
    config: {
      keys: [{ name: "app", key: KEY, role: "admin" }],
      openapi: {
        crm: { ...crm, oauth, base_url: server.url, allow_private: true },
        late: { spec: `${server.url}/spec`, allow_private: true },
        billing: { spec: "./billing.yaml", base_url: server.url, allow_private: true, pool: "finance" },
      },
    },
  });
  await fleet.addWorker({ pools: ["default"] });
});
afterAll(() => Promise.all([fleet?.stop(), server?.close()]));

test("the wanted operations are listed, and one that is left out is named with its reason", async () => {
  const { data } = await listed();
  expect(data.filter(({ group }) => group === "crm")).toMatchObject([
    { name: "crm_createRefund", replay: "never" },
    { name: "crm_getLogo", replay: "safe" },
  ]);
  const warning = expect.stringMatching(/^left out getBroken \(POST \/broken\): .* leads nowhere$/);
  expect(await sourceNamed("crm")).toMatchObject({ kind: "openapi", status: "ok", warnings: [warning] });
  await fleet.workers[0].waitForLog(({ msg }) => msg.startsWith("left out getBroken"));
});

test("a chat uploads one operation's file with another, under the source's token and never the caller's key", async () => {
  const [{ url }] = (await fleet.call("crm_getLogo", {}, admin)).result.content;
  const { text } = await fleet.chat(`/crm_createRefund ${JSON.stringify({ body: { file: url } })}`, admin);
  expect(text).toContain('{"type":"text","by":"Bearer [redacted]"}');
  const request = await server.requestTo("/refunds");
  expect(request.headers.authorization).toBe(`Bearer ${TOKEN}`);
  expect(Buffer.from(await (await formOf(request)).get("file").arrayBuffer())).toEqual(FILE_BYTES);
  expect(JSON.stringify(server.requests.map(({ headers }) => headers))).not.toContain(KEY);
  expect(fleet.workers[0].stdout).not.toMatch(new RegExp(`${SECRET}|${TOKEN}`));
});

test("a source with a pool is loaded and run by that pool's workers alone", async () => {
  expect((await listed()).data.map(({ name }) => name)).not.toContain("billing_op");
  await fleet.addWorker({ pools: ["finance"] });
  await fleet.until(() => sourceNamed("billing"));
  const { pool, result } = await fleet.call("billing_op", {}, admin);
  expect([pool, resultText(result)]).toEqual(["finance", "billed"]);
});

test("a spec URL that is down stops no worker, takes no tool out of the catalog, and is tried again", async () => {
  expect(await sourceNamed("late")).toMatchObject({
    status: "down",
    error: expect.stringContaining("/spec: HTTP 503"),
  });
  isSpecUp = true;
  await fleet.until(async () => (await sourceNamed("late")).status === "ok");
  expect(resultText((await fleet.call("late_op", {}, admin)).result)).toBe("done");

  isSpecUp = false;
  await fleet.workers[0].stop();
  await fleet.addWorker();
  const { status, result } = await fleet.call("late_op", {}, admin);
  expect([status, resultText(result)]).toEqual(["failed", expect.stringMatching(/Nothing was sent.*HTTP 503/)]);
  expect(server.requests.filter(({ path }) => path === "/x")).toHaveLength(1);
});

test("dev watches the documents that are files", () => {
  const { files } = SOURCE_KINDS.find(({ kind }) => kind === "openapi");
  expect(files({ openapi: { a: { spec: "/a.yaml" }, b: { spec: "https://b.example/spec" } } })).toEqual(["/a.yaml"]);
});
