export * from "./catalog.ts";
export * from "./snapshot.ts";
