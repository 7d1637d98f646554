import { availableParallelism } from "node:os";
import { ToolFailure } from "../source.ts";
import { Sandbox, type SandboxSettings } from "./sandbox.ts";

const DEFAULT_SIZE = Math.min(Math.max(availableParallelism(), 2), 4);
const IDLE_MS = 300_000;

/** Runs jobs in at most `size` sandboxes, in the order they came. Sandboxes start on demand and end when long idle. */
export class SandboxPool {
  readonly #settings: SandboxSettings;
  readonly #sandboxes = new Set<Sandbox>();
  readonly #idle: { sandbox: Sandbox; expiry: NodeJS.Timeout }[] = [];
  readonly #waiting = new Set<() => void>();
  #freeSlots: number;
  #stopped = false;

  constructor(settings: SandboxSettings, size = DEFAULT_SIZE) {
    this.#settings = settings;
    this.#freeSlots = size;
  }

  async run(input: unknown, signal: AbortSignal): Promise<string> {
    await this.#takeSlot(signal);
    let sandbox: Sandbox | undefined;
    try {
      signal.throwIfAborted();
      if (this.#stopped) throw new ToolFailure("The worker is stopping.", { code: "interrupted" });
      sandbox = this.#takeIdle() ?? this.#start();
      return await sandbox.run(input, signal);
    } finally {
      if (sandbox?.usable) this.#keep(sandbox);
      this.#freeSlot();
    }
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#sandboxes].map((sandbox) => sandbox.kill()));
  }

  async #takeSlot(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (this.#freeSlots > 0) {
      this.#freeSlots--;
      return;
    }
    await new Promise<void>((resolve, reject) => {
      const leave = (): void => {
        this.#waiting.delete(admit);
        reject(signal.reason);
      };
      const admit = (): void => {
        this.#waiting.delete(admit);
        signal.removeEventListener("abort", leave);
        resolve();
      };
      this.#waiting.add(admit);
      signal.addEventListener("abort", leave, { once: true });
    });
  }

  #freeSlot(): void {
    const [admit] = this.#waiting;
    if (admit) admit();
    else this.#freeSlots++;
  }

  /** The one used last, so that the spares of a burst expire. */
  #takeIdle(): Sandbox | undefined {
    for (let entry = this.#idle.pop(); entry; entry = this.#idle.pop()) {
      clearTimeout(entry.expiry);
      if (entry.sandbox.usable) return entry.sandbox;
    }
    return undefined;
  }

  #start(): Sandbox {
    const sandbox = new Sandbox(this.#settings);
    this.#sandboxes.add(sandbox);
    void sandbox.ended.then(() => this.#sandboxes.delete(sandbox));
    return sandbox;
  }

  #keep(sandbox: Sandbox): void {
    this.#idle.push({ sandbox, expiry: setTimeout(() => sandbox.kill(), IDLE_MS).unref() });
  }
}
