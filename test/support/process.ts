import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { tether } from "../../apps/cli/src/tether.ts";
import { WAIT_LIMIT_MS } from "./until.ts";

export const TOOLYARD = fileURLToPath(new URL("../../bin/toolyard.js", import.meta.url));

/** A line of output: its fields if it is a JSON object, else its text as `msg`. */
export type LogLine = { msg?: string; level?: number } & Record<string, unknown>;
export type LogMatch = string | RegExp | ((line: LogLine) => unknown);
export type Env = Record<string, string | undefined>;

export interface ProcessOptions {
  cwd?: string;
  env?: Env;
}

/** What the developer's shell may hold that would send a test's process to a real service. */
const OUTSIDE_SETTINGS = /^(REDIS_URL$|LOG_LEVEL$|TOOLYARD_|OPENAI_|ANTHROPIC_|OTEL_)/;
const everyProcess: TestProcess[] = [];

export class TestProcess {
  readonly name: string;
  readonly pid: number;
  readonly child: ChildProcessWithoutNullStreams;
  readonly logs: LogLine[] = [];
  readonly exited: Promise<{ code: number | null; signal: NodeJS.Signals | null }>;
  /** Where it serves, once it has said so. */
  url = "";
  stdout = "";
  stderr = "";
  endedAt: number | undefined;
  readonly #changes = new EventEmitter().setMaxListeners(0);

  constructor(name: string, [command = "", ...args]: string[], { cwd, env }: ProcessOptions = {}) {
    const inherited = Object.entries(process.env).filter(([variable]) => !OUTSIDE_SETTINGS.test(variable));
    // A process group of its own, so that `destroy` reaches what it has started.
    this.child = spawn(command, args, { cwd, env: { ...Object.fromEntries(inherited), ...env }, detached: true });
    this.name = name;
    this.pid = this.child.pid as number;
    tether(this.child, "KILL");
    for (const stream of ["stdout", "stderr"] as const) {
      this.child[stream].setEncoding("utf8").on("data", (text) => {
        this[stream] += text;
      });
      createInterface({ input: this.child[stream] }).on("line", (line) => {
        this.logs.push(parseLine(line));
        this.#changes.emit("change");
      });
    }
    this.exited = new Promise((resolve, reject) => {
      const end = (code: number | null, signal: NodeJS.Signals | null) => {
        this.endedAt ??= Date.now();
        this.#changes.emit("change");
        resolve({ code, signal });
      };
      this.child.once("error", reject).once("close", end);
      // A child that outlives it can hold its pipes open.
      this.child.once("exit", (code, signal) => setTimeout(end, 500, code, signal).unref());
    });
    everyProcess.push(this);
  }

  /** The first line, past or future, from index `after` on, whose `msg` holds the text or that passes the check. */
  waitForLog(match: LogMatch, { timeoutMs = WAIT_LIMIT_MS, after = 0 } = {}): Promise<LogLine> {
    return new Promise((resolve, reject) => {
      let next = after;
      const settle = (line?: LogLine, why?: string) => {
        clearTimeout(timer);
        this.#changes.off("change", look);
        if (line) resolve(line);
        else reject(new Error(`${this.name} did not log ${match} ${why}.\n${this.tail()}`));
      };
      const look = () => {
        const line = this.logs.slice(next).find((candidate) => fits(candidate, match));
        next = Math.max(next, this.logs.length);
        if (line || this.endedAt) settle(line, "before it ended");
      };
      const timer = setTimeout(settle, timeoutMs, undefined, `within ${timeoutMs} ms`);
      this.#changes.on("change", look);
      look();
    });
  }

  /** Signals this process alone. */
  kill(signal: NodeJS.Signals = "SIGKILL"): void {
    this.child.kill(signal);
  }

  /** Asks it to drain, and waits for its end. */
  async stop({ timeoutMs = WAIT_LIMIT_MS } = {}) {
    const timer = setTimeout(() => this.kill("SIGKILL"), timeoutMs);
    this.kill("SIGTERM");
    return this.exited.finally(() => clearTimeout(timer));
  }

  /** Ends it at once, with its whole process group. */
  async destroy(): Promise<void> {
    try {
      process.kill(-this.pid, "SIGKILL");
    } catch (error) {
      if (!["ESRCH", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
    await this.exited;
  }

  tail(lines = 15): string {
    const last = this.logs.slice(-lines).map((line) => (line.level ? JSON.stringify(line) : String(line.msg)));
    return [`--- ${this.name} (pid ${this.pid})`, ...last.map((line) => line.slice(0, 2000))].join("\n");
  }
}

export function spawnToolyard(args: string[], options?: ProcessOptions): TestProcess {
  return new TestProcess(`toolyard ${args[0]}`, [process.execPath, TOOLYARD, ...args], options);
}

/** Runs a command to its end, with nothing on its stdin. */
export async function runToolyard(args: string[], options?: ProcessOptions) {
  const command = spawnToolyard(args, options);
  command.child.stdin.end();
  const timer = setTimeout(() => command.destroy(), WAIT_LIMIT_MS);
  const { code } = await command.exited.finally(() => clearTimeout(timer));
  return { code, stdout: command.stdout, stderr: command.stderr };
}

/** A process that has ended, but that nobody has reaped, is not running. */
export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** The last lines of each process that has been alive since that time. */
export function recentOutput(since: number): string {
  const alive = everyProcess.filter(({ endedAt }) => endedAt === undefined || endedAt >= since);
  return alive.map((each) => each.tail()).join("\n");
}

function fits(line: LogLine, match: LogMatch): boolean {
  if (typeof match === "function") return Boolean(match(line));
  return typeof match === "string" ? String(line.msg).includes(match) : match.test(String(line.msg));
}

function parseLine(text: string): LogLine {
  try {
    return text.startsWith("{") ? JSON.parse(text) : { msg: text };
  } catch {
    return { msg: text };
  }
}
