import { afterAll, beforeAll, expect, test } from "vitest";
import { callsOf, JOURNAL, refused, textOf } from "../support/call-steps.ts";
import { type Fleet, startFleet } from "../support/fleet.ts";

const TOOLS = `import { note } from "./journal.mjs";
const parameters = { type: "object", properties: { n: { type: "integer" }, trail: { type: "string" } } };
export const echo = (yard, name) => yard.tool({ name, parameters }, (args, ctx) => (note({ ran: ctx.callId }), args));
export const mark = (letter) => ({ arguments: args }) =>
  "trail" in args ? { arguments: { ...args, trail: args.trail + letter } } : undefined;`;

// It registers after the second module has, and must still be asked first.
const FIRST = `import { aborted, note } from "./journal.mjs";
import { echo, mark } from "./tools.mjs";
export default async (yard) => {
  await new Promise((resolve) => setTimeout(resolve, 20));
  echo(yard, "echo");
  yard.tool({ name: "outer" }, async (args, ctx) => (await ctx.callTool("echo", { n: 9 })).text);
  yard.guard(mark("a"));
  yard.guard(mark("b"));
  yard.guard(async (call, { signal }) => {
    note({ asked: call.callId, ...call });
    const { act, verdict } = call.arguments;
    if (act === "throw") throw new Error("policy store refused " + call.context.token);
    if (act === "mutate") call.arguments.n = "not a number";
    if (act === "hang") { await aborted(signal); note({ released: call.callId }); await new Promise(() => {}); }
    return verdict;
  });
};`;

const SECOND = `import { note } from "./journal.mjs";
import { mark } from "./tools.mjs";
export default (yard) => {
  yard.guard(mark("c"));
  yard.onEvent(({ call, status }) => status && note({ heard: call.callId, status }));
  yard.guard((call) => (note({ askedLater: call.callId }), call.arguments.later));
};`;

const POOLED = `import { echo, mark } from "./tools.mjs";
export default (yard) => { echo(yard, "pooled_echo"); yard.guard(mark("p")); };`;

const EXTENSION = `#!${process.execPath}
const send = (frame) => console.log(JSON.stringify(frame));
send({ type: "hello" });
send({ type: "subscribe", intercept: ["tool_call"] });
send({ type: "ready" });
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { type, id, tool_args: args } = JSON.parse(line);
  if (type !== "event_intercept" || args.act === "silence") return;
  send({ type: "event_intercept_response", id, modified_args: "trail" in args ? { ...args, trail: args.trail + "x" } : null });
});`;

let fleet: Fleet;
const { start, cancel, ended, waiting, notes, noted, generate, generationEnded } = callsOf(() => fleet);

async function expectBlocked(args, reason: string | RegExp) {
  const call = await fleet.call("echo", args);
  expect(call).toMatchObject(refused("guard"));
  expect(textOf(call)).toMatch(reason);
  expect(notes({ ran: call.id })).toEqual([]);
  return call;
}

beforeAll(async () => {
  fleet = await startFleet({
    files: {
      ...JOURNAL,
      "tools.mjs": TOOLS,
      "first.mjs": FIRST,
      "second.mjs": SECOND,
      "pooled.mjs": POOLED,
      "ext/extension.json": JSON.stringify({ name: "ext", exec: "./ext.cjs" }),
      "ext/ext.cjs": EXTENSION,
    },
    config: { modules: ["./first.mjs", { path: "./pooled.mjs", pool: "p" }, "./second.mjs"], extensions: ["./ext"] },
  });
});
afterAll(() => fleet?.stop());

test("guards are asked in config order, each with the arguments as rewritten so far", async () => {
  const call = await fleet.call("echo", { trail: "" });
  expect(call.result.data).toEqual({ trail: "abcx" });
  expect(call.arguments).toEqual({ trail: "abcx" });
});

test("a guard sees converted arguments, and who asks", async () => {
  const { id } = await fleet.call("echo", { n: "3" }, { user: "u1", headers: { "x-tool-context-role": "clerk" } });
  expect(notes({ asked: id })).toMatchObject([
    {
      name: "echo",
      arguments: { n: 3 },
      chain: ["echo"],
      origin: "api",
      tenant: "default",
      user: "u1",
      context: { role: "clerk" },
    },
  ]);
});

test("a guard sees the model's calls and nested ones", async () => {
  const { calls } = await generationEnded(await generate([["outer", {}]]));
  expect(calls.flatMap(({ id }) => notes({ asked: id }))).toMatchObject([
    { origin: "model", chain: ["outer"] },
    { origin: "tool", chain: ["outer", "echo"] },
  ]);
});

test("no guard is asked about arguments that do not fit the schema", async () => {
  const call = await fleet.call("echo", { n: "three" });
  expect(call).toMatchObject(refused("invalid_arguments", "failed"));
  expect(notes({ asked: call.id })).toEqual([]);
});

test("a block ends the asking, and its reason reaches the model", async () => {
  const args = { verdict: { block: "not on Sundays", approval: true } };
  const { id } = await expectBlocked(args, "not on Sundays");
  expect(notes({ askedLater: id })).toEqual([]);
  const { messages } = await generationEnded(await generate([["echo", args]]));
  expect(messages.find(({ role }) => role === "tool").content).toMatch(/^Error.*not on Sundays/s);
});

test("a later guard's block wins over a demand for approval, and its silence does not", async () => {
  await expectBlocked({ verdict: { approval: true }, later: { block: "never" } }, "never");
  const { id } = await start("echo", { verdict: { approval: true }, later: { approval: false } });
  expect((await waiting(id)).executed).toBe(false);
});

test("a guard that throws, or answers something else than a verdict, blocks", async () => {
  await expectBlocked({ act: "throw" }, "policy store refused");
  for (const verdict of [false, "no", { blocked: "misspelt" }, { block: "" }]) await expectBlocked({ verdict }, /./);
});

test("a guard's error does not carry the request's context into the record", async () => {
  const call = await fleet.call("echo", { act: "throw" }, { headers: { "x-tool-context-token": "end-user-token" } });
  expect(textOf(call)).toContain("policy store refused [context.token]");
  expect(JSON.stringify(call)).not.toContain("end-user-token");
});

test("a rewrite is validated, and a change made in place has no effect", async () => {
  for (const rewritten of [{ n: "many" }, [1], "text"]) {
    const call = await fleet.call("echo", { verdict: { arguments: rewritten } });
    expect(call).toMatchObject(refused("invalid_arguments", "failed"));
  }
  expect((await fleet.call("echo", { verdict: { arguments: { n: "4" } } })).result.data).toEqual({ n: 4 });
  expect((await fleet.call("echo", { verdict: { arguments: null }, n: 1 })).result.data.n).toBe(1);
  expect((await fleet.call("echo", { act: "mutate", n: 1 })).result.data.n).toBe(1);
});

test("a module that hangs and an extension that is silent block after 5 s, and hold up no other call", async () => {
  const slow = Promise.all([expectBlocked({ act: "hang" }, /5 s/), expectBlocked({ act: "silence" }, /5 s/)]);
  const other = await fleet.call("echo");
  const [hung] = await slow;
  expect(other.status).toBe("completed");
  expect(other.finished_at < hung.finished_at).toBe(true);
  await noted({ released: hung.id });
});

test("a cancel while a guard is asked ends the call unrun, and listeners hear of it", async () => {
  const { id } = await start("echo", { act: "hang" });
  await noted({ asked: id });
  await cancel(id);
  await noted({ released: id });
  expect(await ended(id)).toMatchObject(refused("cancelled", "cancelled"));
  await noted({ heard: id, status: "cancelled" });
});

test("a guard with a pool guards that pool alone, and the others guard every pool on every worker", async () => {
  expect((await fleet.call("pooled_echo", { trail: "" })).result.data.trail).toBe("abpcx");
  await Promise.all([fleet.workers[0].stop(), fleet.addWorker({ pools: ["p"] })]);
  expect((await fleet.call("pooled_echo", { trail: "" })).result.data.trail).toBe("abpcx");
});
