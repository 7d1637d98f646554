export * from "./logger.ts";
export * from "./record-spans.ts";
export * from "./tracing.ts";
