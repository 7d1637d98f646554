import { afterAll, beforeAll, beforeEach, expect, vi } from "vitest";
import { forgetEnded, recentOutput } from "./output.ts";
import { until } from "./until.ts";

const DAY_MS = 86_400_000;
/** Far longer than a file needs between spending and reading what it has spent. */
const MARGIN_MS = 60_000;

// Budgets and the totals of usage begin anew at midnight in UTC, so a file that would start just before waits for it.
// A fake clock would not reach Redis, child processes or the browser.
beforeAll(async () => {
  if (expect.getState().testPath?.endsWith(".unit.test.ts")) return;
  await until(() => Date.now() % DAY_MS < DAY_MS - MARGIN_MS, { timeoutMs: 2 * MARGIN_MS });
});

beforeEach(({ onTestFailed }) => {
  forgetEnded();
  onTestFailed(() => {
    const output = recentOutput();
    if (output) console.error(output);
  });
});

// The next file runs in the same process.
afterAll(() => void vi.unstubAllEnvs().unstubAllGlobals().useRealTimers());
