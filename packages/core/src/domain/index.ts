export * from "./call.ts";
export * from "./errors.ts";
export * from "./ids.ts";
export * from "./json.ts";
export * from "./message.ts";
export * from "./patterns.ts";
export * from "./result.ts";
export * from "./tool.ts";
