import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { latch } from "../faults/support/rig.ts";
import { callItem, messageItem, reasoningItem, responseEvents } from "../providers/responses-model.ts";
import { startFleet } from "../support/fleet.ts";
import { call, startHeldTool } from "../support/held-tool.ts";
import { byRound, startModelServer } from "../support/model-server.ts";
import { readFrames, takeFrames } from "../support/sse.ts";

let fleet, model, tool, responses;
const KEY = "shop-key-for-tests";
const OTHER_KEY = "other-key-for-tests";
const UNKNOWN = "0".repeat(22);
const GIF = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
const user = (content) => ({ role: "user", content });
const quote = ({ results }) => ({ text: ["Got ", results.join(" | ")] });
const typesOf = (items) => items.map(({ type }) => type);
const lastChat = () => model.requests.at(-1).body.messages.map(({ role, content }) => `${role}: ${content}`);

const send = (method, path, options) => fleet.request(method, `/v1/responses${path}`, { key: KEY, ...options });
const post = (body, options) => send("POST", "", { body: { model: "fake/m", input: "Go.", ...body }, ...options });
const create = async (body) => (await post(body)).body;
const refusalOf = ({ status, body }) => [status, body.error?.param];

async function open(path, { body = undefined, url = fleet.url, signal = undefined, headers = {} } = {}) {
  const response = await fetch(`${url}/v1/responses${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${KEY}`, "content-type": "application/json", ...headers },
    body: body && JSON.stringify({ model: "fake/m", input: "Go.", stream: true, ...body }),
    signal,
  });
  const frames = readFrames(response);
  /** The events up to the first of that type, or to the end. */
  return async (type = undefined) => {
    const taken = await takeFrames(frames, ({ event }) => event && event === type);
    return taken.filter(({ data }) => data).map(({ data }) => data);
  };
}
const streamed = async (body) => (await open("", { body }))();
const namesOf = (events) => events.map(({ type }) => type.replace("response.", ""));
const textIn = (events) =>
  events.flatMap(({ type, delta }) => (type === "response.output_text.delta" ? delta : [])).join("");
const doneItems = (events) =>
  events
    .filter(({ type }) => type === "response.output_item.done")
    .sort((a, b) => a.output_index - b.output_index)
    .map(({ item }) => item);

beforeAll(async () => {
  [model, tool] = await Promise.all([startModelServer(), startHeldTool()]);
  const fake = { ...model.provider, retries: 0 };
  const providers = {
    fake,
    again: { ...fake, retries: 1 },
    azure: { ...fake, profile: "azure" },
    claude: { ...fake, type: "anthropic" },
  };
  const keys = [
    { name: "shop", key: KEY },
    { name: "other", key: OTHER_KEY },
  ];
  fleet = await startFleet({ apis: 2, config: { providers, keys, http_tools: tool.tools } });
  responses = new OpenAI({ baseURL: `${fleet.url}/v1`, apiKey: KEY }).responses;
});
afterAll(() => Promise.all([fleet?.stop(), model.close(), tool.close()]));

describe("a response", () => {
  test("has each round's items and every field that Open Responses requires, and reads back the same", async () => {
    model.script(
      byRound({ reasoning: "Hm.", text: "Looking.", calls: [call("look", "a"), { name: "nothing" }] }, "Ok."),
    );
    const { body, headers } = await post({ instructions: "Be brief.", temperature: 0.5, metadata: { order: "7" } });
    expect(headers.get("x-generation-id")).toBe(body.id.replace("resp_", "gen_"));
    const required = `id object created_at completed_at status incomplete_details model previous_response_id instructions
      output error tools tool_choice truncation parallel_tool_calls text top_p presence_penalty frequency_penalty
      top_logprobs temperature reasoning usage max_output_tokens max_tool_calls store background service_tier metadata
      safety_identifier prompt_cache_key`;
    expect(Object.keys(body)).toEqual(expect.arrayContaining(required.split(/\s+/)));
    expect(body).toMatchObject({
      status: "completed",
      instructions: "Be brief.",
      temperature: 0.5,
      metadata: { order: "7" },
      usage: { input_tokens: 20, output_tokens: 10, total_tokens: 30, input_tokens_details: { cached_tokens: 0 } },
      output: [
        { type: "reasoning", summary: [{ type: "summary_text", text: "Hm." }] },
        { type: "message", content: [{ type: "output_text", text: "Looking.\n\n" }] },
        { type: "mcp_call", server_label: "toolyard", status: "completed", arguments: '{"tag":"a"}', output: "done a" },
        { type: "mcp_call", status: "failed", output: null, error: expect.stringContaining("nothing") },
        { type: "message", content: [{ text: "Ok." }] },
      ],
    });
    expect((await send("GET", `/${body.id}`, { url: fleet.apis[1].url })).body).toEqual(body);
  });

  test("is incomplete when it was cut off", async () => {
    model.script(() => ({ text: "Half", finishReason: "length" }));
    const ending = { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } };
    expect(await create({ max_output_tokens: 16 })).toMatchObject(ending);
    expect((await streamed({})).at(-1)).toMatchObject({ type: "response.incomplete", response: ending });
  });

  test("gives the model images and files, and names one that is bad", async () => {
    model.script(() => "Seen.");
    const file = {
      type: "input_file",
      filename: "a.pdf",
      file_data: `data:application/pdf;base64,${btoa("%PDF-1.4")}`,
    };
    await create({ input: [user([{ type: "input_image", image_url: GIF }, file])] });
    expect(model.requests[0].body.messages[0].content).toMatchObject([
      { image_url: { url: GIF } },
      { file: { filename: "a.pdf", file_data: file.file_data } },
    ]);
    const bad = user([file, { type: "input_image", image_url: file.file_data }]);
    expect(refusalOf(await post({ instructions: "Look.", input: [user("Hi."), bad] }))).toEqual([
      400,
      "input[1].content[1]",
    ]);
  });

  test.each([
    ["tools[0].type", { tools: [{ type: "web_search" }] }, "web_search"],
    ["tool_choice", { tool_choice: { type: "file_search" } }],
    ["input[0].type", { input: [{ type: "computer_call_output" }] }, "computer_call_output"],
    ["input[0].role", { input: [{ role: "tool", content: "" }] }],
    ["input", { input: [] }],
    ["input", { input: 7 }],
    ["conversation", { conversation: "conv_1" }],
    ["prompt", { prompt: { id: "pmpt_1" } }],
    ["max_tool_calls", { max_tool_calls: 2 }],
    ["top_logprobs", { top_logprobs: 2 }],
    ["include[0]", { include: ["message.output_text.logprobs"] }],
    ["store", { background: true, store: false }],
    ["truncation", { truncation: "auto" }],
    ["input", { model: "claude/m", input: [user([{ type: "input_file", file_id: "file_1" }])] }, "file_id"],
    ["frobnicate", { frobnicate: true }],
  ])("is refused for its %s", async (param, body, word = param) => {
    model.script(() => "Never.");
    const { status, body: answer } = await post(body);
    expect([status, answer.error]).toMatchObject([400, { param, message: expect.stringContaining(word) }]);
    expect(model.requests).toEqual([]);
  });

  test("goes to Azure by Responses, with the fields that only that protocol has", async () => {
    const thought = reasoningItem("Hm.");
    model.script(() => ({ sse: responseEvents([thought, messageItem("Ok.")]) }));
    const fields = { truncation: "auto", reasoning: { effort: "low", summary: "auto" } };
    const { id, output } = await create({ model: "azure/m", ...fields });
    expect(model.requests[0]).toMatchObject({ url: "/v1/responses", body: { store: false, ...fields } });
    expect([output[0].encrypted_content, output[1].phase]).toEqual([undefined, "final_answer"]);
    const again = await responses.retrieve(id, { include: ["reasoning.encrypted_content"] });
    expect(again.output[0].encrypted_content).toBe(thought.encrypted_content);
  });
});

describe("a stream", () => {
  test("shows a call while it runs, and adds up to its response", async () => {
    const ask = { name: "ask", arguments: { question: "why" } };
    model.script(
      byRound({ reasoning: "Hm.", text: "Looking.", calls: [call("hold", "s")] }, { text: "Now.", calls: [ask] }),
    );
    const until = await open("", { body: { tools: [{ type: "function", name: "ask" }] } });
    const before = await until("response.mcp_call.in_progress");
    await tool.release("s");
    const events = [...before, ...(await until())];
    const message = ["output_item.added", "content_part.added", "output_text.delta"];
    const messageEnd = ["output_text.done", "content_part.done", "output_item.done"];
    expect(namesOf(events)).toEqual([
      ...["created", "in_progress", "output_item.added", "reasoning_summary_part.added"],
      ...["reasoning_summary_text.delta", "reasoning_summary_text.done", "reasoning_summary_part.done"],
      ...[...message, "output_item.done", "output_text.delta", ...messageEnd],
      ...["output_item.added", "mcp_call_arguments.delta", "mcp_call_arguments.done", "mcp_call.in_progress"],
      ...["mcp_call.completed", "output_item.done", ...message, ...messageEnd],
      ...["output_item.added", "function_call_arguments.delta", "function_call_arguments.done", "output_item.done"],
      "completed",
    ]);
    expect(events.map(({ sequence_number }) => sequence_number)).toEqual([...events.keys()]);
    const { response } = events.at(-1);
    expect(textIn(events)).toBe("Looking.\n\nNow.");
    expect(doneItems(events)).toEqual(response.output);
    expect((await send("GET", `/${response.id}`)).body).toEqual(response);
  });

  test("brings a refusal, and reasoning that has no text", async () => {
    const declined = { ...messageItem(""), content: [{ type: "refusal", refusal: "No." }] };
    model.script(() => ({ sse: responseEvents([reasoningItem(), declined]) }));
    const { output } = await responses.stream({ model: "azure/m", input: "Go.", store: false }).finalResponse();
    expect(output).toMatchObject([
      { summary: [], encrypted_content: expect.stringMatching(/^gAAAA/) },
      { content: [{ type: "refusal", refusal: "No." }] },
    ]);
  });

  test("that fails early has a status, and later an error and response.failed", async () => {
    model.script(() => ({ status: 500 }));
    expect((await post({ stream: true })).status).toBe(502);
    model.script(byRound({ calls: [call("look", "f")] }, { status: 500 }));
    const [error, failed] = (await streamed({})).slice(-2);
    const code = "provider_failed";
    expect(error).toMatchObject({ type: "error", code, param: null, error: { code, type: "server_error" } });
    const response = { status: "failed", error: { code, type: "server_error" }, output: [{ output: "done f" }] };
    expect(failed).toMatchObject({ type: "response.failed", response });
    expect((await send("GET", `/${failed.response.id}`)).body).toMatchObject(response);
  });

  test("ends with stream_reset when text that it sent is void", async () => {
    const heard = latch();
    model.script(({ index }) => (index === 0 ? { text: "Void", hold: heard.opened, drop: true } : "Good."));
    const until = await open("", { body: { model: "again/m" } });
    await until("response.output_text.delta");
    heard.open();
    expect((await until()).at(-2)).toMatchObject({ type: "error", code: "stream_reset" });
    // The retry must not meet the next test's script.
    await model.waitForRequest(({ index }) => index === 1);
  });

  test("that carries on after a hang-up shows the earlier rounds, and repeats no call", async () => {
    const first = { text: "Paying.", calls: [call("charge", "once")] };
    model.script(byRound(first, (request) => (request.index === 1 ? { hold: true } : quote(request))));
    const leaving = new AbortController();
    await open("", { body: { input: "Pay." }, signal: leaving.signal });
    const held = await model.waitForRequest(({ index }) => index === 1);
    leaving.abort();
    await held.closed;
    const events = await streamed({ input: "Pay." });
    expect(textIn(events)).toBe("Paying.\n\nGot done once");
    expect(typesOf(doneItems(events))).toEqual(["message", "mcp_call", "message"]);
    expect(tool.runs("once")).toHaveLength(1);
  });
});

describe("a background response", () => {
  test("outlives its client, and resumes on another API with the same events", async () => {
    model.script(byRound({ text: ["Look", "ing."], calls: [call("hold", "b"), call("look", "c")] }, quote));
    const leaving = new AbortController();
    const until = await open("", { body: { background: true }, signal: leaving.signal });
    const heard = await until("response.mcp_call.completed");
    leaving.abort();
    const { id } = heard[0].response;
    const output = [{ type: "message" }, { status: "in_progress" }, { status: "completed" }];
    expect(await responses.retrieve(id)).toMatchObject({ status: "in_progress", background: true, output });

    const after = heard.at(-1).sequence_number;
    const resumed = await open(`/${id}?stream=true&starting_after=${after}`, { url: fleet.apis[1].url });
    await tool.release("b");
    const events = [...heard, ...(await resumed())];
    expect(events.map(({ sequence_number }) => sequence_number)).toEqual([...events.keys()]);
    expect(textIn(events)).toBe("Looking.\n\nGot done b | done c");
    expect(await (await open(`/${id}?stream=true`))()).toEqual(events);
    const final = await responses.stream({ response_id: id, starting_after: after }).finalResponse();
    expect(final.output_text).toBe(textIn(events));
  });

  test("ends void text as an incomplete item, for every reader alike", async () => {
    const heard = latch();
    model.script(({ index }) => (index === 0 ? { text: "Void", hold: heard.opened, drop: true } : "Good."));
    const until = await open("", { body: { model: "again/m", background: true } });
    const before = await until("response.output_text.delta");
    heard.open();
    const events = [...before, ...(await until())];
    expect(doneItems(events).map(({ status }) => status)).toEqual(["incomplete", "completed"]);
    const { id, output } = events.at(-1).response;
    expect(output).toMatchObject([{ content: [{ text: "Good." }] }]);
    expect(await (await open(`/${id}?stream=true`))()).toEqual(events);
  });

  test("is cancelled with its calls, and then deleted", async () => {
    model.script(() => ({ calls: [call("hold", "x")] }));
    const { id, status } = await responses.create({ model: "fake/m", input: "Cancel me.", background: true });
    expect(["queued", "in_progress"]).toContain(status);
    const until = await open(`/${id}?stream=true`);
    await tool.started("x");
    expect(refusalOf(await post({ previous_response_id: id }))).toEqual([400, "previous_response_id"]);
    expect(await responses.cancel(id)).toMatchObject({ status: "cancelled", output: [{ status: "failed" }] });
    expect((await until()).slice(-2)).toMatchObject([{ code: "cancelled" }, { response: { status: "cancelled" } }]);
    expect((await send("DELETE", `/${id}`)).body).toEqual({ id, object: "response", deleted: true });
    for (const method of ["GET", "DELETE"]) expect((await send(method, `/${id}`)).status).toBe(404);
  });

  test("is made once for an Idempotency-Key, and twice for two requests with none", async () => {
    model.script(() => "Ok.");
    const body = { input: "Twice.", background: true };
    const idOf = async (headers) => (await (await open("", { body, headers }))("response.created"))[0].response.id;
    expect(await idOf({ "idempotency-key": "k" })).toBe(await idOf({ "idempotency-key": "k" }));
    const leaving = new AbortController();
    const [{ response }] = await (await open("", { body, signal: leaving.signal }))("response.created");
    leaving.abort();
    expect(await idOf({})).not.toBe(response.id);
    await fleet.until(() => model.requests.length === 3);
  });

  test("whose API stops ends its stream with an error that leaves the resuming number as it was", async () => {
    model.script(byRound({ calls: [call("hold", "d")] }, quote));
    const leaving = await fleet.addApi();
    const until = await open("", { body: { input: "Drain.", background: true }, url: leaving.url });
    const heard = await until("response.mcp_call.in_progress");
    await leaving.stop(0);
    const after = heard.at(-1).sequence_number;
    expect(await until()).toMatchObject([{ type: "error", code: "draining", sequence_number: after }]);
    await tool.release("d");
    const rest = await (await open(`/${heard[0].response.id}?stream=true&starting_after=${after}`))();
    expect([rest[0].sequence_number, textIn(rest)]).toEqual([after + 1, "Got done d"]);
  });

  test("is the only kind that can be streamed again", async () => {
    model.script(() => "Ok.");
    expect(refusalOf(await send("GET", `/${(await create({})).id}?stream=true`))).toEqual([400, "stream"]);
  });
});

describe("a later turn", () => {
  const FIRST = ["user: Go.", "assistant: null", "tool: done t", "assistant: Got done t"];
  const firstTurn = (body) => {
    model.script(byRound(({ prompt }) => (prompt === "Go." ? { calls: [call("look", "t")] } : "Ok."), quote));
    return create(body);
  };

  test("has its own instructions, and not the previous response's", async () => {
    const { id } = await firstTurn({ instructions: "Old." });
    await create({ previous_response_id: id, instructions: "New.", input: "More." });
    expect(lastChat()).toEqual(["system: New.", ...FIRST, "user: More."]);
  });

  test("keeps what the client has added beside a response's items", async () => {
    const { output } = await firstTurn();
    await create({ input: [user("Go."), { id: output[0].id }, { role: "assistant", content: "P.S." }, user("More.")] });
    expect(lastChat()).toEqual([...FIRST, "assistant: P.S.", "user: More."]);
  });

  test("needs no record where its items are whole, and is refused where they are not", async () => {
    const { id, output } = await firstTurn();
    await send("DELETE", `/${id}`);
    await create({ input: [user("Go."), ...output, user("More.")] });
    expect(lastChat()).toEqual([...FIRST, "user: More."]);
    const [ran] = output;
    for (const item of [{ type: "item_reference", id: ran.id }, { ...ran, output: undefined }, { id: "msg_123" }]) {
      expect(refusalOf(await post({ input: [user("Go."), item, user("More.")] }))).toEqual([400, "input[1].id"]);
    }
  });

  test("gives encrypted reasoning back to its provider with no record", async () => {
    const thought = reasoningItem();
    const items = ({ index }) => (index === 0 ? [thought, callItem("look", { tag: "e" })] : [messageItem("Ok.")]);
    model.script((request) => ({ sse: responseEvents(items(request)) }));
    const { id, output } = await create({ model: "azure/m", store: false });
    await send("DELETE", `/${id}`);
    await create({ model: "azure/m", store: false, input: [user("Go."), ...output, user("More.")] });
    expect(model.requests[2].body.input.slice(1, 4)).toMatchObject([
      { type: "reasoning", encrypted_content: thought.encrypted_content },
      { type: "function_call", name: "look" },
      { type: "function_call_output", output: "done e" },
    ]);
    expect(model.requests[2].body.input.filter((item) => item.id)).toEqual([]);
  });

  test.each([
    ["unknown", async () => ({ id: `resp_${UNKNOWN}`, output: [{ id: `msg_${UNKNOWN}m1` }] }), KEY],
    ["not of our making", async () => ({ id: "resp_1", output: [{ id: "msg_1" }] }), KEY],
    ["another tenant's", firstTurn, OTHER_KEY],
    ["not stored", () => firstTurn({ store: false }), KEY],
  ])("cannot name a response that is %s", async (what, make, key) => {
    const { id, output } = await make();
    expect(refusalOf(await post({ previous_response_id: id }, { key }))).toEqual([400, "previous_response_id"]);
    const input = [{ type: "item_reference", id: output[0].id }, user("More.")];
    expect(refusalOf(await post({ input }, { key }))).toEqual([400, "input[0].id"]);
    const routes = [
      ["GET", ""],
      ["GET", "?stream=true"],
      ["GET", "/input_items"],
      ["POST", "/cancel"],
    ];
    if (what !== "not stored") routes.push(["DELETE", ""]);
    for (const [method, path] of routes) expect((await send(method, `/${id}${path}`, { key })).status).toBe(404);
  });

  test("lists its input in pages, either way", async () => {
    const { id: previous } = await firstTurn();
    const { id } = await create({ previous_response_id: previous, instructions: "Unlisted.", input: "More." });
    const items = [];
    for await (const item of responses.inputItems.list(id, { limit: 2, order: "asc" })) items.push(item);
    expect(typesOf(items)).toEqual(["message", "function_call", "function_call_output", "message", "message"]);
    expect(items[4]).toMatchObject({ role: "user", content: [{ type: "input_text", text: "More." }] });
    const { body } = await send("GET", `/${id}/input_items`);
    expect(body).toEqual({
      object: "list",
      data: items.toReversed(),
      first_id: items[4].id,
      last_id: items[0].id,
      has_more: false,
    });
    expect(refusalOf(await send("GET", `/${id}/input_items?after=nothing`))).toEqual([400, "after"]);
  });

  test("ends a page of its input early, at 8 MB", async () => {
    const { id } = await create({ input: Array(3).fill({ role: "user", content: "x".repeat(3 * 2 ** 20) }) });
    const { body: first } = await send("GET", `/${id}/input_items`);
    const { body: second } = await send("GET", `/${id}/input_items?after=${first.last_id}`);
    expect([first, second].map(({ data, has_more }) => [data.length, has_more])).toEqual([
      [2, true],
      [1, false],
    ]);
  });
});
