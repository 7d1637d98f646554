import type { Tool } from "../source.ts";
import { declareBuiltin } from "./declaration.ts";
import type { SandboxSettings } from "./sandbox.ts";
import type { SandboxPool } from "./sandbox-pool.ts";

export const CALC_SANDBOX: SandboxSettings = {
  entry: "calc.sandbox.js",
  subject: "The calculation",
  timeoutMs: 5000,
  heapMb: 128,
};

export function calcTool(pool: SandboxPool): Tool {
  return {
    declaration: declareBuiltin({
      name: "calc",
      label: "Calculator",
      description:
        "Evaluates a mathematical expression in exact decimal arithmetic. Knows + - * / ^ %, functions such as sqrt, " +
        "log, sin, round and mean, the constants pi and e, units, matrices and complex numbers.",
      properties: {
        expression: { type: "string", description: 'For example "(12.5 + 7) * 3^2", "sin(30 deg)" or "5 km to mile".' },
      },
      required: ["expression"],
    }),
    run: (args, call) => pool.run(args.expression, call.signal),
  };
}
