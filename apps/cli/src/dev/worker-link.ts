// The worker's end of the channel between `toolyard dev` and its child.
import type { MetricsReading } from "@toolyard/core/telemetry/metrics";

/** Redis may have gone with `dev`, and then an orderly stop has nobody to talk to. */
const ORPHAN_LIMIT_MS = 3000;

export interface StopOrder {
  drainMs?: number;
}

/** Resolves when `dev` asks for a stop, or has died. */
export function ordersFromDev(): Promise<StopOrder> {
  return new Promise((resolve) => {
    const orphaned = (): void => {
      resolve({ drainMs: 0 });
      setTimeout(() => process.exit(1), ORPHAN_LIMIT_MS);
    };
    if (!process.connected) return orphaned();
    process.on("message", (message) => message !== "metrics" && resolve(message as StopOrder));
    process.once("disconnect", orphaned);
  });
}

export function reportReady(): void {
  if (process.connected) process.send?.("ready");
}

/** The worker has no port, so the API of `dev` serves its metrics. */
export function answerMetrics(read: () => Promise<MetricsReading>): void {
  process.on("message", async (message) => {
    // With a callback, a channel that has closed meanwhile is no crash.
    if (message === "metrics") process.send?.(await read(), () => {});
  });
}
