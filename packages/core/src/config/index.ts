export * from "./code-sources.ts";
export * from "./fields.ts";
export * from "./http-tools.ts";
export * from "./mcp-servers.ts";
export * from "./providers.ts";
export * from "./schema.ts";
