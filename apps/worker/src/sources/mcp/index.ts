import type { Source, SourceHost } from "../source.ts";
import { McpSource } from "./mcp-source.ts";

/** Answers at once. Each server connects in the background, and is `connecting` until its first discovery ends. */
export function createMcpSources(host: SourceHost): Source[] {
  const { mcp_servers, sourceOrder } = host.config;
  return Object.entries(mcp_servers).flatMap(([name, entry], index) =>
    entry.disabled ? [] : [new McpSource(name, entry, sourceOrder[`mcp:${name}`] ?? index, host)],
  );
}
