// Apart from the rest of telemetry, so that a worker with no port never loads prom-client.
export * from "./instruments.ts";
export * from "./process-metrics.ts";
