export * from "./artifact-store.ts";
export * from "./client.ts";
export * from "./connection.ts";
export * from "./keys.ts";
