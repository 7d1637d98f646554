import { type InBackground, rootPart } from "../base/index.ts";
import type { Ended } from "../model/index.ts";
import type { Queues } from "../queue/index.ts";
import type { Identity, Shard, Shards, Signals } from "../redis/index.ts";
import { Batcher } from "./batcher.ts";
import type { Errand } from "./guests.ts";
import type { Transition, TransitionInput, TransitionName, TransitionValues } from "./signatures.ts";

export interface TransitionDeps {
  shards: Shards;
  identity: Identity;
  /** Any process may be the one that ends the wait for an approval. */
  decisionRetentionMs?: number;
  refuseOverload?: true;
  queues: Pick<Queues, "add" | "remove" | "takesJobsFromScripts">;
  signals: Pick<Signals, "deliver">;
  inBackground: InBackground;
}

/** The one way to change a record. */
export class Transitions {
  readonly #deps: TransitionDeps;
  readonly #batchers = new Map<Shard, Batcher>();
  readonly #endListeners: ((ended: Ended) => void)[] = [];
  #onErrand: (errand: Errand) => void = () => {};

  constructor(deps: TransitionDeps) {
    this.#deps = deps;
  }

  /** Hears of each record that this process makes final: once across the fleet, or never if Redis's reply is lost. */
  onEnded(listener: (ended: Ended) => void): void {
    this.#endListeners.push(listener);
  }

  onErrand(listener: (errand: Errand) => void): void {
    this.#onErrand = listener;
  }

  /** Runs a transition, through any outage, and does what follows from it. If that part is lost, the sweep makes up for it. */
  async run<Name extends TransitionName>(
    name: Name,
    input: TransitionInput<Name>,
    ...[values = {}]: TransitionValues<Name>
  ): Promise<Transition<Name>> {
    const { shards, queues, inBackground } = this.#deps;
    const id = subjectOf(input);
    // Every ordinary chat ends with this, and it must not cost a round trip of its own.
    const unhurried = "how" in input && input.how === "answered";
    const shard = name === "serveGuest" ? shards.first : shards.of(id);
    const result = await this.#batcherOf(shard).run(rootPart(id), { name, input, values: values as object, unhurried });
    for (const job of result.jobs ?? []) inBackground("enqueue a job", queues.add(job));
    for (const job of result.voidJobs ?? []) inBackground("remove a job", queues.remove(job));
    for (const id of result.wake ?? []) {
      inBackground("wake a call", this.run("reconcile", { id }));
      if (shards.of(id).isDown) this.#onErrand({ kind: "passOver", id });
    }
    for (const errand of result.errands ?? []) this.#onErrand(errand);
    for (const ended of result.ended ?? []) for (const listener of this.#endListeners) listener(ended);
    return result as Transition<Name>;
  }

  /** Sends what has gathered, before the process stops. */
  flush(): void {
    for (const batcher of this.#batchers.values()) batcher.flush();
  }

  #batcherOf(shard: Shard): Batcher {
    const { identity, decisionRetentionMs, refuseOverload, queues, signals, inBackground } = this.#deps;
    let batcher = this.#batchers.get(shard);
    if (!batcher) {
      const input = () => ({ decisionRetentionMs, refuseOverload, addsJobs: queues.takesJobsFromScripts, ...identity });
      batcher = new Batcher(shard, input, {
        notices: (notices) => signals.deliver(notices, shard),
        failure: (error) => inBackground("write an index, a usage total or a job", Promise.reject(error)),
      });
      this.#batchers.set(shard, batcher);
    }
    return batcher;
  }
}

/** An id in the tree that a transition changes. */
function subjectOf(input: TransitionInput<TransitionName>): string {
  if ("id" in input) return input.id;
  if ("guest" in input) return input.guest.id;
  if ("root" in input) return input.root.id;
  return "generation" in input ? input.generation.id : input.parent.id;
}
