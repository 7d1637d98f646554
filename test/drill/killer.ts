import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "./random.ts";
import type { Workload } from "./workload.ts";

export const ROLES = ["api", "worker"] as const;
export type Role = (typeof ROLES)[number];

const CHATS_PER_KILL = 100;
/** The last chats are spared, so that every kill finds work to hit. */
const KILLING_SHARE = 0.8;

/** Sends SIGKILL to processes that are at work, at points drawn from a seed, and replaces each. */
export class Killer {
  readonly kills: Record<Role, number> = { api: 0, worker: 0 };
  /** For each chat that a kill hit: the time from the kill to that chat's next model request. */
  readonly recoveriesMs: Record<Role, number[]> = { api: [], worker: [] };
  readonly #workload: Workload;
  readonly #random: () => number;
  readonly #plan: { chat: number; role: Role }[];
  readonly #hit = new Map<string, { role: Role; at: number }>();
  readonly #strikes: Promise<void>[] = [];
  #stopped = false;

  constructor(workload: Workload, { chats, seed }: { chats: number; seed: number }) {
    this.#workload = workload;
    this.#random = seededRandom(`kills ${seed}`);
    const perRole = Math.ceil(chats / CHATS_PER_KILL / ROLES.length);
    const point = (nth: number) => Math.floor(((nth + this.#random()) / perRole) * chats * KILLING_SHARE);
    this.#plan = ROLES.flatMap((role) => Array.from({ length: perRole }, (_, nth) => ({ chat: point(nth), role })));
    workload.on("asked", (chat: string) => {
      const hit = this.#hit.get(chat);
      if (hit) this.recoveriesMs[hit.role].push(performance.now() - hit.at);
      this.#hit.delete(chat);
    });
  }

  /** Is told of each chat as it starts. */
  reach(chat: number): void {
    for (const { role } of this.#plan.filter((kill) => kill.chat === chat)) this.#strikes.push(this.#strike(role));
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(this.#strikes);
  }

  async #strike(role: Role): Promise<void> {
    const workload = this.#workload;
    const draw = this.#random();
    for (; !this.#stopped; await sleep(5)) {
      const busy = workload.serving(role).filter((member) => workload.chatsOn(member).size > 0);
      const victim = busy[Math.floor(draw * busy.length)];
      if (!victim) continue;
      victim.kill("SIGKILL");
      this.kills[role]++;
      for (const chat of workload.chatsOn(victim)) {
        if (!this.#hit.has(chat)) this.#hit.set(chat, { role, at: performance.now() });
      }
      return workload.add(role);
    }
  }
}
