// A stdio MCP server of an older revision, with the bad habits that its arguments name.
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";

const has = (habit) => process.argv.includes(habit);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (value) => ({ content: [{ type: "text", text: String(value) }] });

if (process.env.PID_FILE) appendFileSync(process.env.PID_FILE, `${process.pid}\n`);
if (process.env.BROKEN_FILE && existsSync(process.env.BROKEN_FILE)) process.exit(3);
if (has("noisy")) console.log("ready on stdio");
if (has("stubborn")) {
  process.on("SIGTERM", () => {});
  setTimeout(() => process.exit(), 120_000);
}

const tools = {
  pid: () => text(process.pid),
  inspect: (params) => text(JSON.stringify({ env: process.env, cwd: process.cwd(), argv: process.argv, params })),
  die: () => process.exit(7),
  die_once: ({ arguments: { marker } }) => {
    if (existsSync(marker)) return text("survived");
    appendFileSync(marker, "x");
    process.exit(7);
  },
  hang: () => console.error("hanging"),
  malformed: () => "not an object",
  latin1: (_params, id) =>
    void process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result: text("café") })}\n`, "latin1"),
  flood: () => void process.stdout.write("x".repeat(8 * 1024 * 1024)),
  grow: () => {
    tools.grown = () => text("grown");
    send({ method: "notifications/tools/list_changed" });
    return text("done");
  },
};

const methods = {
  initialize: () => ({
    protocolVersion: "2024-11-05",
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "stdio-server", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": (params, id) => tools[params.name](params, id),
  "notifications/initialized": () => {},
  "notifications/cancelled": () => console.error("told of a cancel"),
};

createInterface({ input: process.stdin }).on("line", (line) => {
  if (has("mute")) return;
  const { id, method, params } = JSON.parse(line);
  // Like many of its age, it crashes on a method that it does not know.
  const result = methods[method](params, id);
  if (has("noisy")) console.log('{"level":"info"}\n{"id":1,"broken');
  if (result !== undefined) send({ id, result });
});
