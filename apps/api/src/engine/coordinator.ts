import { type Logger, messageOf, Roster, ToolyardError, within } from "@toolyard/core/base";
import type { Answer } from "@toolyard/core/model";
import type { Consumer, GenerationJobData, Queues } from "@toolyard/core/queue";
import {
  type Accepted,
  type ClaimedGeneration,
  type Generations,
  type NewGeneration,
  SuspectLane,
} from "@toolyard/core/runs";
import { contextOfRecord, traceIdOf } from "@toolyard/core/telemetry";
import { type LoopDeps, type RunOutcome, ToolLoop } from "./loop.ts";

/** How long the last hand-backs of a stopping process may take, should Redis be away. */
const LAST_WRITES_MS = 1500;

export interface CoordinatorDeps extends LoopDeps {
  generations: Generations;
  queues: Pick<Queues, "consumeGenerations">;
  log: Logger;
}

export interface AcceptedChat extends Accepted {
  /**
   * Set once this process has completed it, which saves reading it back. That is before the notice of its end arrives,
   * since a process hears its own notices only after the answers to its transitions.
   */
  answer?: Answer;
}

/** Takes generations from their queue, or as they are accepted, and runs each until it ends, sleeps or must be handed back. */
export class Coordinator {
  readonly #deps: CoordinatorDeps;
  readonly #lane = new SuspectLane();
  readonly #loops = new Roster<ToolLoop>();
  #consumer: Consumer | undefined;
  #draining = false;

  constructor(deps: CoordinatorDeps) {
    this.#deps = deps;
  }

  get running(): number {
    return this.#loops.size;
  }

  get started(): boolean {
    return this.#consumer !== undefined;
  }

  start(concurrency: number): void {
    if (this.#draining) return;
    this.#consumer = this.#deps.queues.consumeGenerations(concurrency, ({ data }, finish) => this.#take(data, finish));
  }

  /**
   * Saves a generation. One whose client waits on this process is coordinated here, with no job, while the process is
   * less than half full. Any other is queued for whichever process has room.
   */
  accept(generation: NewGeneration): Promise<AcceptedChat> {
    const { generations } = this.#deps;
    return new Promise((resolve, reject) => {
      const runHere = async (): Promise<void> => {
        const saved = await generations.createAndClaim(generation).catch(reject);
        if (!saved) return;
        const { id, attached, live, recipient } = saved;
        const accepted: AcceptedChat = { id, attached, live, recipient };
        resolve(accepted);
        if (saved.claimed) accepted.answer = await this.#run(saved.claimed);
      };
      if (!generation.root.interest || !this.#consumer?.runInSlot(runHere)) resolve(generations.create(generation));
    });
  }

  /** Hands each generation back at its next saved step. A model request that outlasts `drainMs` is repeated elsewhere. */
  async stop(drainMs: number): Promise<void> {
    this.#draining = true;
    if (!this.#consumer) return;
    const stopped = this.#consumer.stop();
    for (const loop of this.#loops) loop.drain();
    await within(drainMs, stopped);
    for (const loop of this.#loops) loop.abandon();
    await within(LAST_WRITES_MS, stopped);
  }

  async #take(job: GenerationJobData, finishJob: () => void): Promise<void> {
    const generation = await this.#deps.generations.claim(job, this.#lane);
    if (!generation) return;
    // The record names its owner, so the job only shows in dashboards. In a backlog, thousands would each renew a lock.
    const timer = setTimeout(finishJob, this.#deps.limits.lease_ms);
    await this.#run(generation).finally(() => clearTimeout(timer));
  }

  async #run(generation: ClaimedGeneration): Promise<Answer | undefined> {
    const loop = new ToolLoop(generation, contextOfRecord(generation.id, generation.info.trace), this.#deps);
    const forget = this.#loops.add(loop);
    try {
      const outcome: RunOutcome = this.#draining ? { kind: "paused" } : await loop.run();
      if (outcome.kind === "completed") return outcome.answer;
      if (outcome.kind !== "asleep") await generation.release();
    } catch (error) {
      await endWith(error, generation, this.#deps.log);
    } finally {
      forget();
      generation.close();
    }
    return undefined;
  }
}

/** A failure that another try could mend hands the generation back. Any other ends it. */
async function endWith(error: unknown, generation: ClaimedGeneration, log: Logger): Promise<void> {
  if (generation.ownership.cause) return generation.release();
  const known = error instanceof ToolyardError ? error : undefined;
  const ids = { generation_id: generation.id, trace_id: traceIdOf(generation.info.trace) };
  if (known?.code === "redis_unavailable") {
    log.error({ ...ids, cause: known.message }, "could not go on with a generation");
    await generation.release({ crashed: true });
  } else if (known) {
    const { param, upstream } = known.details;
    await generation.fail({ code: known.code, message: known.message, param, upstream });
  } else {
    log.error({ ...ids, err: error }, "a generation failed unexpectedly");
    await generation.fail({ code: "internal_error", message: `Toolyard failed: ${messageOf(error)}` });
  }
}
