import { beforeEach } from "vitest";
import { recentOutput } from "./process.ts";

beforeEach(({ onTestFailed }) => {
  const since = Date.now();
  onTestFailed(() => {
    const output = recentOutput(since);
    if (output) console.error(output);
  });
});
