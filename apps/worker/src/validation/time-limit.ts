import { type Context, createContext, Script } from "node:vm";

const MAX_TRIES = 3;

let sandbox: { script: Script; context: Context } | undefined;

/** Runs synchronous work, and answers undefined where it had to be stopped. Only V8 can stop a RegExp mid-match. */
export function withinTime<T>(limitMs: number, work: () => T): T | undefined {
  sandbox ??= { script: new Script("work()"), context: createContext({}) };
  const { script, context } = sandbox;
  const before = process.cpuUsage();
  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    context.work = work;
    try {
      return script.runInContext(context, { timeout: limitMs });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    } finally {
      context.work = undefined;
    }
    // The limit is wall time: work in a process that was paused or starved has not had its share.
    if (process.cpuUsage(before).user / 1000 > limitMs / 2) break;
  }
  return undefined;
}
