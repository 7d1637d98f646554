import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { startFleet } from "../support/fleet.ts";
import { call, startHeldTool } from "../support/held-tool.ts";
import { byRound, startModelServer } from "../support/model-server.ts";
import { SDKS } from "./sdks.ts";

let fleet;
let model;
let tool;
/** The requests that the SDKs have made. */
const sent = [];
const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const quoteResults = ({ results }) => ({ text: ["Got ", results.join(" | ")] });

beforeAll(async () => {
  [model, tool] = await Promise.all([startModelServer(), startHeldTool()]);
  const providers = { fake: { ...model.provider, retries: 0 }, demo: { type: "demo" } };
  fleet = await startFleet({ config: { providers, http_tools: tool.tools } });
  const realFetch = fetch;
  vi.stubGlobal("fetch", (url, init) => {
    if (!String(url).startsWith(`${fleet.url}/`)) throw new Error(`An SDK tried to reach ${url}`);
    if (String(url).endsWith("/chat/completions"))
      sent.push({ headers: new Headers(init.headers), body: JSON.parse(init.body) });
    return realFetch(url, init);
  });
});
afterAll(() => Promise.all([fleet?.stop(), model.close(), tool.close()]));

describe.each(Object.keys(SDKS))("%s", (name) => {
  const sdk = () => {
    sent.length = 0;
    return SDKS[name](`${fleet.url}/v1`);
  };

  test.each(["chat", "stream"])("gets a plain %s", async (way) => {
    model.script(() => ({ text: ["Hel", "lo."] }));
    expect(await sdk()[way]()).toBe("Hello.");
  });

  test.each(["chat", "stream"])("uses our tools in a %s", async (way) => {
    model.script(byRound({ text: "Looking.", calls: [call("look", "a"), call("charge", "b")] }, quoteResults));
    expect(await sdk()[way]()).toBe("Looking.\n\nGot done a | done b");
  });

  test.each([false, true])("runs its own tool beside ours (stream: %s)", async (stream) => {
    const tag = `${name}-own-${stream}`;
    const ask = { name: "ask", arguments: { question: "why" } };
    model.script(byRound({ calls: [call("look", "first")] }, { calls: [ask, call("charge", tag)] }, quoteResults));
    expect(await sdk().withOwnTool(stream)).toBe(`Got done first | asked why | done ${tag}`);
    expect(tool.runs(tag)).toHaveLength(1);
  });

  test("gets structured output after a round of tools", async () => {
    model.script(
      byRound({ text: "One moment.", calls: [call("look", "s")] }, ({ results }) =>
        JSON.stringify({ answer: results[0] }),
      ),
    );
    expect(await sdk().structured()).toEqual({ answer: "done s" });
    expect(model.requests[1].body.response_format.type).toBe("json_schema");
  });

  test("retries a failure that came before any unsafe tool", async () => {
    model.script(({ index }) => (index === 0 ? { status: 500 } : "Second try."));
    expect(await sdk().chat()).toBe("Second try.");
    expect(sent).toHaveLength(2);
  });

  test.each(["chat", "stream"])("does not resend a %s whose provider fails after an unsafe tool", async (way) => {
    const tag = `${name}-fails-${way}`;
    model.script(byRound({ calls: [call("charge", tag)] }, { status: 503 }));
    await expect(sdk()[way]()).rejects.toMatchObject({ message: expect.stringContaining("503") });
    expect([sent.length, tool.runs(tag).length]).toEqual([1, 1]);
  });

  test.each(["chat", "stream"])("does not resend a %s that is cancelled", async (way) => {
    const tag = `${name}-cancelled-${way}`;
    model.script(() => ({ calls: [call("hold", tag)] }));
    const failure = sdk()
      [way]()
      .catch((error) => error);
    await tool.started(tag);
    const { body } = await fleet.request("GET", "/v1/generations?status=running");
    await fleet.request("POST", `/v1/generations/${body.data[0].id}/cancel`);
    expect(await failure).toMatchObject({ message: expect.stringContaining("cancelled") });
    expect([sent.length, tool.runs(tag).length]).toEqual([1, 1]);
  });

  test("does what its example in docs/clients.md says", async () => {
    const calc = { calls: [{ name: "calc", arguments: { expression: "1234*5678" } }] };
    model.script(
      byRound(
        ({ prompt }) => (prompt === "And again?" ? "Yes." : calc),
        ({ results }) => `{"product":${results[0]}}`,
      ),
    );
    const printed = vi.spyOn(console, "log").mockImplementation(() => {});
    onTestFinished(() => printed.mockRestore());
    vi.stubEnv("TOOLYARD_URL", fleet.url).stubEnv("MODEL", "fake/m");
    sent.length = 0;
    await import(`../../examples/clients/${name}.js`);

    const events = ["call.queued calc", "call.started calc", "call.finished calc"];
    expect(printed.mock.calls.map((line) => line.join(" "))).toEqual(['{"product":7006652}', ...events, "7006652"]);
    expect(sent[0].body.metadata).toEqual({ tools: "builtin", max_rounds: "5" });
    expect([sent[0].headers.get("x-tool-context-locale"), sent[0].headers.has("idempotency-key")]).toEqual([
      "nb",
      true,
    ]);
    const later = model.requests.find(({ prompt }) => prompt === "And again?");
    expect(later.body.messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant", "user"]);
    expect(read("docs/clients.md")).toContain(read(`examples/clients/${name}.js`));
  });
});
