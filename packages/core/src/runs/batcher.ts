import { isJsonObject, type JsonObject } from "../base/index.ts";
import type { Notice } from "../model/index.ts";
import { type Identity, type ScriptValue, type Shard, scriptRefusal } from "../redis/index.ts";
import { OTHER_SHARDS_SCRIPT, TRANSITION_SCRIPT } from "./script.ts";
import type { Effects, TransitionName } from "./signatures.ts";

/**
 * A batch leaves before the turn ends once it has this many roots, or this much text. A larger one would save little,
 * and Redis serves nobody else during a script.
 */
const MAX_ROOTS = 32;
const MAX_CHARACTERS = 1024 * 1024;

/** How long a transition that nobody waits for looks for others to travel with. */
const UNHURRIED_MS = 10;

/** One root's part of a batch. */
interface Group {
  transitions: string[];
  values: string[];
  callers: { resolve(result: Effects): void; reject(error: unknown): void }[];
}

/** As lua/run-transitions.lua describes them. */
type BatchInput = Identity & { decisionRetentionMs?: number; refuseOverload?: true; addsJobs?: boolean };
type Reply = [now: number, notices: string | null, roots: (string | string[])[], failure?: string];

interface Listener {
  /** Gets those for this very process, once the callers have had their answers and begun to listen. */
  notices(notices: Notice[]): void;
  /** The records are saved, but an index, a total or a job is not. The sweep adds such a job again. */
  failure(error: Error): void;
}

/**
 * Sends one shard's transitions. Those of one turn of the event loop go to Redis as one script, which costs far less than one each
 * and adds no wait. The transitions of a root keep their order, and a root that fails harms no other.
 */
export class Batcher {
  readonly #shard: Shard;
  readonly #input: () => BatchInput;
  readonly #listener: Listener;
  /** By root. */
  #pending = new Map<string, Group>();
  #characters = 0;
  #planned: NodeJS.Immediate | undefined;
  #plannedLater: NodeJS.Timeout | undefined;

  constructor(shard: Shard, input: () => BatchInput, listener: Listener) {
    this.#shard = shard;
    this.#input = input;
    this.#listener = listener;
  }

  /** `root` is the part that all ids of a tree share. The script decodes `input`, so it must be well-formed Unicode. */
  run(
    root: string,
    transition: { name: TransitionName; input: object; values: object; unhurried?: boolean },
  ): Promise<Effects> {
    return new Promise((resolve, reject) => {
      const { name, input } = transition;
      const group = this.#pending.get(root) ?? this.#begin(root);
      const values = placesOf(transition.values, (value) => {
        this.#characters += value.length;
        return group.values.push(value);
      });
      group.transitions.push(JSON.stringify({ name, input, values }));
      group.callers.push({ resolve, reject });
      if (this.#characters > MAX_CHARACTERS) this.flush();
      else if (transition.unhurried) this.#plannedLater ??= setTimeout(() => this.flush(), UNHURRIED_MS);
      else this.#planned ??= setImmediate(() => this.flush());
    });
  }

  #begin(root: string): Group {
    if (this.#pending.size === MAX_ROOTS) this.flush();
    const group: Group = { transitions: [], values: [], callers: [] };
    this.#pending.set(root, group);
    return group;
  }

  flush(): void {
    if (this.#pending.size === 0) return;
    const batch = [...this.#pending.values()];
    clearImmediate(this.#planned);
    clearTimeout(this.#plannedLater);
    this.#planned = undefined;
    this.#plannedLater = undefined;
    this.#pending = new Map();
    this.#characters = 0;
    void this.#send(batch);
  }

  async #send(batch: Group[]): Promise<void> {
    const args: ScriptValue[] = [JSON.stringify(this.#input())];
    for (const { transitions, values } of batch) {
      args.push(`[${transitions.join()}]`, values.length);
      for (const value of values) args.push(value);
    }
    try {
      const script = this.#shard.index === 0 ? TRANSITION_SCRIPT : OTHER_SHARDS_SCRIPT;
      const [now, notices, replies, failure] = await this.#shard.runNow<Reply>(script, args);
      for (const [position, group] of batch.entries()) answer(group, replies[position] ?? "it gave no answer", now);
      if (notices) setImmediate(this.#listener.notices, JSON.parse(notices));
      if (failure) this.#listener.failure(scriptRefusal(script, failure));
    } catch (error) {
      for (const { callers } of batch) for (const { reject } of callers) reject(error);
    }
  }
}

/** A copy of `values` in which each text is replaced by the place that `add` gives it. */
function placesOf(values: unknown, add: (value: string) => number): unknown {
  if (typeof values === "string") return add(values);
  if (Array.isArray(values)) return values.map((value) => placesOf(value, add));
  if (!isJsonObject(values)) return undefined;
  const places: JsonObject = {};
  for (const name in values) places[name] = placesOf(values[name], add);
  return places;
}

function answer({ callers }: Group, reply: string | string[], now: number): void {
  for (const [position, { resolve, reject }] of callers.entries()) {
    try {
      if (typeof reply === "string") throw scriptRefusal(TRANSITION_SCRIPT, reply);
      const result: Effects = JSON.parse(reply[position] ?? "");
      result.now = now;
      resolve(result);
    } catch (error) {
      reject(error);
    }
  }
}
