import { fileURLToPath } from "node:url";
import { createMcpHandler, fromJsonSchema, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { startHttpServer } from "../support/http-server.ts";
import { textResult } from "../support/mcp-server.ts";
import { openSource } from "../support/mcp-source.ts";
import { until } from "../support/until.ts";

/** The SDK's own server, refusing every revision before 2026-07-28. `edit` may change what it sends. */
async function openStateless(edit = (text: string) => text) {
  const names = ["where"];
  const signals: AbortSignal[] = [];
  const inputSchema = fromJsonSchema({
    type: "object",
    properties: { region: { type: "string", "x-mcp-header": "Region" } },
  });
  const build = () => {
    const server = new McpServer({ name: "stateless", version: "1" });
    for (const name of names) server.registerTool(name, { inputSchema }, ({ region }) => textResult(`in ${region}`));
    server.registerTool("wait", {}, ({ mcpReq }) => new Promise(() => signals.push(mcpReq.signal)));
    return server;
  };
  const handler = createMcpHandler(build, { legacy: "reject" });
  const http = await startHttpServer(async ({ method, headers, body, closed }, response) => {
    const hangUp = new AbortController();
    void closed.then(() => hangUp.abort());
    const request = new Request(http.url, { method, headers, body: body || undefined, signal: hangUp.signal });
    const reply = await handler.fetch(request);
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    for await (const chunk of reply.body ?? []) response.write(edit(Buffer.from(chunk).toString()));
    response.end();
  });
  onTestFinished(() => Promise.all([handler.close(), http.close()]));
  return { http, handler, toolNames: names, signals, ...(await openSource({ url: http.url, allow_private: true })) };
}

test("a call is one request, with the headers that the tool demands", async () => {
  const { http, text } = await openStateless();
  const before = http.requests.length;
  expect(await text("s_where", { region: "eu" })).toBe("in eu");
  expect(http.requests.slice(before)).toMatchObject([{ headers: { "mcp-name": "where", "mcp-param-region": "eu" } }]);
});

test("changes are heard through a subscription", async () => {
  const { handler, toolNames, names } = await openStateless();
  toolNames.push("new");
  handler.notify.toolsChanged();
  await until(() => names().includes("s_new"));
  expect(names()).toEqual(["s_where", "s_new", "s_wait"]);
});

test("a cancel reaches the tool", async () => {
  const { signals, failure } = await openStateless();
  const abort = new AbortController();
  const failed = failure("s_wait", {}, { signal: abort.signal });
  await until(() => signals.length === 1);
  abort.abort();
  expect(await failed).toBe(abort.signal.reason);
  await until(() => signals[0].aborted);
});

test("one malformed tool does not lose the list", async () => {
  const { names, logs } = await openStateless((text) =>
    text.replace('"tools":[', '"tools":[{"name":"x","inputSchema":1},'),
  );
  expect(names()).toEqual(["s_where", "s_wait"]);
  expect(logs).toContainEqual(expect.objectContaining({ msg: expect.stringContaining('left out the tool "x"') }));
});

test("it works over stdio too", async () => {
  const program = fileURLToPath(new URL("programs/stateless-server.mjs", import.meta.url));
  const { text } = await openSource({ command: process.execPath, args: [program] });
  expect(await text("s_hello")).toBe("hello");
});
