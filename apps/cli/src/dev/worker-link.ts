// The worker's end of the channel between `toolyard dev` and its child.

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
    process.once("message", (order) => resolve(order as StopOrder));
    process.once("disconnect", orphaned);
  });
}

export function reportReady(): void {
  if (process.connected) process.send?.("ready");
}
