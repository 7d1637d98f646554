// The MCP project's reference server. Never call its `gzip-file-as-resource`, which fetches from the internet.
import { createRequire } from "node:module";
import { TestProcess } from "./process.ts";

const EVERYTHING = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const LOOPBACK_ONLY = new URL("../mcp/programs/loopback-only.mjs", import.meta.url).href;
const OFFLINE = { exclude_tools: ["gzip-file-as-resource"] };

/** An entry for `mcp_servers`. Its tools include `echo`, `get-sum`, `get-tiny-image` and `get-structured-content`. */
export function everythingOverStdio() {
  return { command: process.execPath, args: [EVERYTHING, "stdio"], ...OFFLINE };
}

export async function startEverything(transport: "streamableHttp" | "sse") {
  const child = new TestProcess("server-everything", [
    process.execPath,
    "--import",
    LOOPBACK_ONLY,
    EVERYTHING,
    transport,
  ]);
  const { address, port } = await child.waitForLog("bound");
  const url = `http://${address}:${port}/${transport === "sse" ? "sse" : "mcp"}`;
  return { entry: { url, allow_private: true, ...OFFLINE }, stop: () => child.destroy() };
}
