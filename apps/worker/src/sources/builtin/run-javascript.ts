import type { Tool } from "../source.ts";
import { declareBuiltin } from "./declaration.ts";
import type { SandboxSettings } from "./sandbox.ts";
import type { SandboxPool } from "./sandbox-pool.ts";

export const JAVASCRIPT_SANDBOX: SandboxSettings = {
  entry: "javascript.sandbox.js",
  subject: "The script",
  timeoutMs: 10_000,
  heapMb: 128,
};

export function runJavascriptTool(pool: SandboxPool): Tool {
  return {
    declaration: declareBuiltin({
      name: "run_javascript",
      label: "JavaScript",
      description:
        "Runs JavaScript in a sandbox, and answers with what it logged and then the value of its last expression. " +
        "It has the standard language and console.log, but no network, files, timers or modules, and keeps nothing " +
        "between calls.",
      properties: { code: { type: "string", description: "The script." } },
      required: ["code"],
    }),
    run: (args, call) => pool.run(args.code, call.signal),
  };
}
