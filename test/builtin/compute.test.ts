import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { CALC_SANDBOX } from "../../apps/worker/src/sources/builtin/calc.ts";
import { localTime } from "../../apps/worker/src/sources/builtin/current-time.ts";
import { createBuiltinSource } from "../../apps/worker/src/sources/builtin/index.ts";
import { JAVASCRIPT_SANDBOX } from "../../apps/worker/src/sources/builtin/run-javascript.ts";
import { SandboxPool } from "../../apps/worker/src/sources/builtin/sandbox-pool.ts";
import { runningCall, sourceHost } from "../http-tools/source-host.ts";

const source = createBuiltinSource(sourceHost({ builtin: ["calc", "get_current_time", "run_javascript"] }));
const run = (name, args) =>
  source
    .tools()
    .find(({ declaration }) => declaration.name === name)
    .run(args, runningCall());
const calc = (expression) => run("calc", { expression });
const js = (code) => run("run_javascript", { code });
const never = new AbortController().signal;
afterAll(() => source.stop());

function poolOfOne(settings) {
  const pool = new SandboxPool(settings, 1);
  onTestFinished(() => pool.stop());
  return pool;
}

test("the source offers what the config lists, and web_search where configured", () => {
  const names = (config) =>
    createBuiltinSource(sourceHost(config))
      .tools()
      .map(({ declaration }) => declaration.name);
  expect(names({})).toEqual(["calc", "get_current_time"]);
  expect(names({ builtin: ["calc", "calc", "web_search"] })).toEqual(["calc"]);
  expect(names({ builtin: [], web_search: { type: "brave", api_key: "k" } })).toEqual(["web_search"]);
});

describe("calc", () => {
  test.each([
    ["1234*5678", "7006652"],
    ["0.1+0.2", "0.3"],
    ["1/3", "0.3333333333333333"],
    ["1/3*3", "1"],
    ["sqrt(2)^2", "2"],
    ["2**100", "1267650600228229401496703205376"],
    ["9007199254740993 == 9007199254740992", "false"],
    ["10^20 / 3", "33333333333333333333.3333"],
    ["100!", "9.332621544394415e+157"],
    ["1e-70 * 2", "2e-70"],
    ["−6 × 7 ÷ 4", "-10.5"],
    ["17 % 5", "2"],
    ["round(2.675, 2)", "2.68"],
    ["floor(1/3*3)", "1"],
    ["sin(pi)", "0"],
    ["sin(30 deg)", "0.5"],
    ["2 inch to cm", "5.08 cm"],
    ["sqrt(-4)", "2i"],
    ["[1, 2] * 0.1", "[0.1, 0.2]"],
    ["x = 4; x^2", "16"],
    ["erf(1)", "0.842700792949715"],
  ])("%s is %s", async (expression, expected) => expect(await calc(expression)).toBe(expected));

  test.each([
    ["1 +", "Unexpected end of expression"],
    ["1/0", "division by zero"],
    ["", "no value"],
    ["nope(1)", "nope"],
    ['createUnit("foo")', "createUnit is not available"],
    ['f = evaluate; f("1")', "evaluate is not available"],
    ["(2 cm).toJSON()", "methods are not available"],
  ])("%j is an error", (expression, message) => expect(calc(expression)).rejects.toThrow(message));

  test("a call leaves nothing for the next", async () => {
    const pool = poolOfOne(CALC_SANDBOX);
    const force = await pool.run("2 kg * 3 m / s^2", never);
    for (const expression of ["pi = 3", "sqrt(e) = 0; 1", "y = 1", "1 lbf"]) await pool.run(expression, never);
    expect(await pool.run("round(pi + sqrt(4), 2)", never)).toBe("5.14");
    expect(await pool.run("2 kg * 3 m / s^2", never)).toBe(force);
    await expect(pool.run("y", never)).rejects.toThrow("Undefined symbol y");
  });

  test.each([
    ["zeros(3e7)", { heapMb: 48, timeoutMs: 40_000 }, "memory limit of 48 MiB"],
    ["f(n) = n < 1 ? 1 : f(n - 1) + f(n - 1); f(99)", { timeoutMs: 200 }, "time limit of 0.2 s"],
  ])("%s ends at its limit", async (expression, limits, message) => {
    await expect(poolOfOne({ ...CALC_SANDBOX, ...limits }).run(expression, never)).rejects.toThrow(message);
  });
});

describe("run_javascript", () => {
  test.each([
    ['console.log("a", 1, { b: [2] }); console.error("c"); 6 * 7', 'a 1 {"b":[2]}\nc\n42'],
    ["const x = await Promise.resolve(2); x + 1", "3"],
    ["(async () => 'later')()", "later"],
    ["console.log('once'); return 5", "once\n5"],
    [
      "const o = { n: 2n ** 64n, s: new Set([1]) }; o.o = o; o",
      '{"n":"18446744073709551616","s":[1],"o":"[Circular]"}',
    ],
    ["let unused", "The script logged nothing and has no value."],
    ["[typeof process, typeof require, typeof fetch, typeof std, typeof os].join()", Array(5).fill("undefined").join()],
    ["console.log.constructor('return typeof process')()", "undefined"],
  ])("%s", async (code, expected) => expect(await js(code)).toBe(expected));

  test.each([
    ["console.log('before');\nnull.x", /TypeError.*\(line 2\)\nIts logs:\nbefore/],
    ["let = = 1", "SyntaxError"],
    ["throw { code: 7 }", '{"code":7}'],
    ["await new Promise(() => {})", "nothing will settle"],
    ["await import('node:fs')", "could not load module"],
    ["(function f() { f() })()", /stack/],
    ["const all = []; for (;;) all.push(new Uint8Array(1e7))", "memory limit of 128 MiB"],
    ["const all = []; for (;;) all.push({ bytes: new ArrayBuffer(1e4) })", "memory limit of 128 MiB"],
  ])("%s is an error", (code, message) => expect(js(code)).rejects.toThrow(message));

  test("a call leaves nothing for the next", async () => {
    await js("globalThis.left = 1; Array.prototype.left = 1");
    expect(await js("typeof left + typeof [].left")).toBe("undefinedundefined");
  });

  test("logs are bounded", async () => {
    const output = await js("for (let i = 0; i < 500; i++) console.log('x'.repeat(10000)); 'end'");
    expect(output.slice(1_000_000)).toBe("\n[Cut at 1000000 characters.]\nend");
  });

  test.each(["for (;;);", "const spin = () => Promise.resolve().then(spin); spin()"])(
    "%s ends at the time limit",
    async (code) => {
      const pool = poolOfOne({ ...JAVASCRIPT_SANDBOX, timeoutMs: 300 });
      await expect(pool.run(code, never)).rejects.toThrow("time limit of 0.3 s");
    },
  );

  test("an abort ends a running job and a waiting one, and the next is served", async () => {
    const pool = poolOfOne({ ...JAVASCRIPT_SANDBOX, timeoutMs: 600_000 });
    await pool.run("0", never);
    const running = new AbortController();
    const first = pool.run("for (;;);", running.signal);
    const second = pool.run("'never runs'", AbortSignal.timeout(100));
    const third = pool.run("1 + 1", never);
    await expect(second).rejects.toMatchObject({ name: "TimeoutError" });
    running.abort(new Error("cancelled"));
    await expect(first).rejects.toThrow("cancelled");
    expect(await third).toBe("2");
  });
});

describe("get_current_time", () => {
  test.each([
    ["UTC", "2030-06-30T22:00:05+00:00", "Sunday"],
    ["Europe/Paris", "2030-07-01T00:00:05+02:00", "Monday"],
    ["America/St_Johns", "2030-06-30T19:30:05-02:30", "Sunday"],
  ])("in %s", (timezone, datetime, weekday) => {
    const now = new Date("2030-06-30T22:00:05Z");
    expect(localTime(now, timezone)).toEqual({ datetime, timezone, weekday, unix: +now / 1000 });
  });

  test("is in UTC unless told, and refuses an unknown zone", async () => {
    expect(await run("get_current_time", {})).toMatchObject({ timezone: "UTC" });
    await expect(run("get_current_time", { timezone: "Mars/Base" })).rejects.toMatchObject({
      code: "invalid_arguments",
    });
  });
});
