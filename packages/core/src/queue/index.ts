export * from "./queues.ts";
export * from "./signals.ts";
