import { setTimeout as sleep } from "node:timers/promises";

export const WAIT_LIMIT_MS = 30_000;

/** Repeats `check` until it gives something truthy, and answers with that. A check that throws is tried again. */
export async function until<T>(
  check: () => T | Promise<T>,
  { timeoutMs = WAIT_LIMIT_MS, intervalMs = 20 } = {},
): Promise<NonNullable<Exclude<T, false>>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let cause: unknown;
    try {
      const value = await check();
      if (value) return value as NonNullable<Exclude<T, false>>;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeoutMs} ms: ${check}`, { cause });
    await sleep(intervalMs);
  }
}
