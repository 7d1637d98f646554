import { configSchema } from "@toolyard/core/config";
import { createOutbound } from "@toolyard/core/net";
import { pino } from "pino";

/** What a worker would give a source under this config. */
export function sourceHost(config: object) {
  const parsed = { ...configSchema.parse(config), directory: ".", sourceOrder: {} };
  return { config: parsed, log: pino({ level: "silent" }), outbound: createOutbound(parsed.egress) };
}

export function runningCall(overrides = {}) {
  return {
    callId: "call_1",
    user: null,
    context: {},
    deadline: Date.UTC(2030, 0, 1),
    signal: AbortSignal.timeout(50_000),
    callToken: () => "the-call-token",
    traceHeaders: () => ({ traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01" }),
    ...overrides,
  };
}
