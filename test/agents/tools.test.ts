import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { startFleet } from "../support/fleet.ts";
import { byRound, startModelServer } from "../support/model-server.ts";

const TOOLS = `export default (yard) => {
  const tool = (options) => yard.tool(options, () => options.name + " ran");
  for (let n = 100; n < 230; n++) tool({ name: "report_" + n, description: "Makes a report.", group: "reports" });
  tool({ name: "refund_order", description: "Pays an order back." });
  tool({ name: "track_order", description: "Where an order's parcel is.", replay: "safe" });
  tool({ name: "help", alwaysShown: true });
  tool({ name: "send_email" });
  tool({ name: "send_sms" });
  tool({ name: "search_tools", description: "Searches the hardware store.", group: "hardware" });
};`;

let fleet;
let model;
const key = "shop-key";
const search = (query) => ({ name: "search_tools", arguments: { query } });
const asks = (...calls) => ({ calls });
const chat = (options = {}) => fleet.chat("hi", { model: "capped/m", key, ...options });
const get = async (path, as = key) => (await fleet.request("GET", path, { key: as })).body;
const callsOf = async ({ headers }) => (await get(`/v1/generations/${headers.get("x-generation-id")}`)).calls;
const shown = () => model.requests.map(({ toolNames }) => toolNames);
const BASE = ["search_tools", "help"];

/** Has another API take over the chat at that request, which must be held. */
async function loseApiAt(index, options) {
  const api = await fleet.addApi();
  const headers = { "idempotency-key": crypto.randomUUID() };
  const first = chat({ url: api.url, headers, ...options }).catch(() => {});
  await model.waitForRequest((request) => request.index === index);
  await Promise.all([api.stop(0), first]);
  return chat({ headers, ...options });
}

beforeAll(async () => {
  model = await startModelServer();
  fleet = await startFleet({
    config: {
      providers: {
        open: { ...model.provider, retries: 0 },
        capped: { ...model.provider, profile: "openai" },
        tiny: { ...model.provider, max_tools: 7 },
      },
      models: {
        both: { routes: ["open/first", "capped/second"] },
        tight: { routes: ["open/m"], context_tokens: 1000 },
      },
      agents: { clerk: { model: "open/m", tool_search: true } },
      builtin: ["calc", "get_current_time"],
      modules: ["./tools.mjs"],
      tools: { send_sms: { max_repeats: 2 }, calc: { always_shown: true } },
      keys: [
        { name: "shop", key, tools: ["reports", "custom"] },
        { name: "kiosk", key: "kiosk-key", tools: ["track_order"] },
        { name: "all", key: "all-key" },
      ],
    },
    files: { "tools.mjs": TOOLS },
  });
});
afterAll(() => Promise.all([fleet.stop(), model.close()]));

describe("tool search", () => {
  it("shows what it found after the others, and has each search on record", async () => {
    model.script(
      byRound(
        asks(search("refund my order")),
        asks(search("email"), { name: "refund_order" }, { name: "report_200" }),
        "done",
      ),
    );
    const answer = await chat({ tools: [{ type: "function", function: { name: "mine" } }] });
    const first = ["search_tools", "mine", "help"];
    const second = [...first, "refund_order", "track_order"];
    expect(shown()).toEqual([first, second, [...second, "send_email"]]);
    const calls = await callsOf(answer);
    expect(calls.map(({ status }) => status)).toEqual(Array(4).fill("completed"));
    expect(calls[0]).toMatchObject({ name: "search_tools", kind: "engine", executed: true, worker: null, error: null });
    expect((await get("/v1/tools?q=refund+my+order")).data.map(({ name }) => name)).toEqual(second.slice(3));

    model.script(() => "ok");
    await chat({ metadata: { previous_generation_id: answer.headers.get("x-generation-id") } });
    expect(shown()).toEqual([[...BASE, "refund_order", "track_order", "send_email"]]);
  });

  it("begins at a failover to a route that takes fewer tools", async () => {
    model.script(({ body }) => (body.model === "first" ? { status: 503 } : "ok"));
    await chat({ model: "both" });
    expect(shown().map(({ length }) => length)).toEqual([135, 2]);
  });

  it("is turned on by an agent or the option, and shows a forced tool", async () => {
    model.script(() => "ok");
    await chat({ model: "clerk" });
    await chat({ model: "open/m", headers: { "x-toolyard-tool-search": "true" } });
    await chat({ tool_choice: { type: "function", function: { name: "send_sms" } } });
    await chat({ model: "clerk", metadata: { tool_search: "false", tools: "send_*" } });
    await chat({ model: "clerk", metadata: { tools: "none" } });
    expect(shown()).toEqual([BASE, BASE, ["search_tools", "send_sms", "help"], ["send_email", "send_sms"], []]);
  });

  it("shows a built-in tool that the config marks always_shown, and not its neighbour", async () => {
    model.script(() => "ok");
    await chat({ model: "clerk", key: "all-key", metadata: { tools: "builtin" } });
    expect(shown()).toEqual([["search_tools", "calc"]]);
  });

  it("makes room in a context that all the tools would overflow", async () => {
    model.script(() => "ok");
    expect((await chat({ model: "tight" })).body.error.message).toContain("set tool_search");
    expect((await chat({ model: "tight", metadata: { tool_search: "true" } })).text).toBe("ok");
  });

  it("finds only what the key may call, and says what is wrong with a query", async () => {
    model.script(byRound(asks(search("refund order"), search(5), search("zebra")), "done"));
    await chat({ model: "clerk", key: "kiosk-key" });
    expect(model.requests[1].results).toEqual([
      "You can now call these tools:\n- track_order: Where an order's parcel is.",
      'Error: Invalid arguments: send {"query": "a few words"}.',
      "No tool matches. Try other words.",
    ]);
    expect((await get("/v1/tools?q=refund+order", "kiosk-key")).data).toMatchObject([{ name: "track_order" }]);
  });

  it("answers with five, and drops the oldest finds to stay within max_tools", async () => {
    model.script(byRound(asks(search("order")), asks(search("reports")), "done"));
    await chat({ model: "tiny/m" });
    expect(shown()[2]).toEqual([...BASE, ...[100, 101, 102, 103, 104].map((n) => `report_${n}`)]);
  });

  it.each(["all", "none"])("adds no tool to a client's that fill the route, with %s of the fleet's", async (offer) => {
    const own = [..."abcdefg"];
    const tools = own.map((name) => ({ type: "function", function: { name } }));
    const messages = [
      { role: "user", content: "hi" },
      { role: "assistant", tool_calls: [{ id: "c", type: "function", function: { name: "a", arguments: "{}" } }] },
      { role: "tool", tool_call_id: "c", content: "word ".repeat(1000) },
    ];
    const full = { status: 400, body: { error: { code: "context_length_exceeded" } } };
    model.script(({ index }) => (index % 2 === 0 ? full : "ok"));
    await chat({ model: "tiny/m", tools, messages, metadata: { tools: offer } });
    await chat({ model: "tiny/m", tools: tools.slice(1), messages, metadata: { tools: offer } });
    const search = offer === "all" ? ["search_tools"] : [];
    expect(shown()).toEqual([own, own, [...search, ...own.slice(1)], [...own.slice(1), "read_result"]]);
  });

  it("gives way to a real tool, and to the client's", async () => {
    model.script(byRound(asks(search("hammer")), ({ results }) => results[0]));
    expect((await chat({ key: "all-key" })).text).toBe("search_tools ran");
    expect(shown()[0]).toHaveLength(128);
    expect(model.requests[0].body.tools[0].function.description).toBe("Searches the hardware store.");
    const answer = await chat({ tools: [{ type: "function", function: { name: "search_tools" } }] });
    expect(answer.body.choices[0].finish_reason).toBe("tool_calls");
  });

  it("is a call at the other doors, and is what count_tokens counts", async () => {
    model.script(byRound(asks(search("order")), "done"));
    const post = async (path, body) =>
      (await fleet.request("POST", path, { key, body: { model: "capped/m", ...body } })).body;
    const messages = [{ role: "user", content: "hi" }];
    const streamed = await post("/v1/messages", { messages, max_tokens: 9, stream: true });
    expect(streamed).toMatch(/mcp_tool_use.*search_tools.*mcp_tool_result.*refund_order.*message_stop/s);
    const events = await post("/v1/responses", { model: "clerk", input: "hi", stream: true });
    expect(events).toMatch(/response\.mcp_call\.completed.*refund_order.*response\.completed/s);
    const few = await post("/v1/messages/count_tokens", { messages });
    const all = await post("/v1/messages/count_tokens", { messages, model: "open/m" });
    expect(few.input_tokens).toBeLessThan(all.input_tokens / 10);
  });

  it("shows the same after a recovery", async () => {
    model.script(({ index }) => [asks(search("order")), { hold: true }][index] ?? "done");
    const answer = await loseApiAt(1);
    expect(model.requests[2].body).toEqual(model.requests[1].body);
    expect(shown()[2]).toHaveLength(4);
    expect(await callsOf(answer)).toHaveLength(1);
  });
});

describe("max_repeats", () => {
  const sms = (text) => ({ name: "send_sms", arguments: text });
  const endings = async (answer) => (await callsOf(answer)).map(({ status, error }) => error?.code ?? status);

  it.each([
    ["clerk", "send_email", 3],
    ["clerk", "track_order", 25],
    ["open/m", "send_email", 25],
  ])("lets %s, asking in every round, run %s %i times", async (name, tool, times) => {
    model.script(({ body }) => (body.tool_choice === "none" ? "done" : asks({ name: tool, arguments: { to: "a" } })));
    const calls = await callsOf(await chat({ model: name, metadata: { tools: tool } }));
    expect(calls.filter(({ executed }) => executed)).toHaveLength(times);
    const blocked = calls.filter(({ status, error }) => status === "blocked" && error.code === "repeated");
    expect(blocked).toHaveLength(25 - times);
  });

  it("is exact within a round, however the arguments are spelt", async () => {
    const spellings = [
      '{"a":1,"b":{"c":1,"d":2}}',
      '{"b":{"d":2,"c":1},"a":1}',
      '{ "a": 1.0, "b": {"c":1,"d":2} }',
      '{"a":2}',
    ];
    const round = asks(...spellings.map(sms));
    model.script(byRound({ finishReason: "length", ...asks(sms(spellings[0])) }, round, "done"));
    expect(await endings(await chat())).toEqual([
      "invalid_arguments",
      "completed",
      "completed",
      "repeated",
      "completed",
    ]);
    expect(model.requests[2].results[3]).toContain("has been called 2 times with these arguments");
  });

  const held = ({ index }) => [asks(sms("{}")), { hold: true }, asks(sms("{}"), sms(""))][index] ?? "done";

  it("counts on after a recovery", async () => {
    model.script(held);
    expect(await endings(await loseApiAt(1))).toEqual(["completed", "completed", "repeated"]);
  });

  it("counts on in a chat that is resumed after a hang-up", async () => {
    model.script(held);
    const client = new AbortController();
    const first = chat({ user: "leaver", signal: client.signal }).catch(() => {});
    const { closed } = await model.waitForRequest(({ index }) => index === 1);
    client.abort();
    await Promise.all([first, closed]);
    expect(await endings(await chat({ user: "leaver" }))).toEqual(["completed", "repeated"]);
  });
});
