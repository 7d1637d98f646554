import { orThrowReason } from "@toolyard/core/base";
import type { Catalog, CatalogSnapshot } from "@toolyard/core/catalog";
import type { Limits } from "@toolyard/core/config";
import { weighValue } from "@toolyard/core/limits";
import {
  type Answer,
  callsOfRound,
  type Step,
  type StopReason,
  sumUsage,
  type TraceContext,
  type Turn,
} from "@toolyard/core/model";
import type { Calls, ClaimedGeneration, Records } from "@toolyard/core/runs";
import type { FitTools, OfferedTool } from "../upstreams/index.ts";
import { withInstructions } from "./agents.ts";
import { type AskModelDeps, askModel } from "./ask-model.ts";
import { type Context, showsMediaIn } from "./context.ts";
import { type DelegateDeps, Delegates, resultOfChild } from "./delegates.ts";
import { engineAnswer } from "./engine-tools.ts";
import type { Gallery } from "./media/gallery.ts";
import type { Media } from "./media/index.ts";
import { weighMedia } from "./media/parts.ts";
import { Narrator } from "./narrator.ts";
import { callableTools } from "./offer.ts";
import { Repeats } from "./repeats.ts";
import { type Round, type RoundOutcome, runRound } from "./round.ts";
import { endingOfReply, refusalOfRound, stopReasonOf } from "./rules.ts";
import { toolFitter } from "./tool-search.ts";

/** To hand back a generation that holds less would free too little to be worth it. */
const MIN_HANDED_BACK_WEIGHT = 4 * 1024 * 1024;

export interface LoopDeps extends AskModelDeps, DelegateDeps {
  calls: Calls;
  records: Records;
  catalog: Catalog;
  limits: Limits;
  media: Media;
}

/** All that may be called in a run, and the catalog that it came from. */
interface Toolbox {
  catalog: CatalogSnapshot;
  tools: OfferedTool[];
  repeats: Repeats;
  delegates: Delegates;
}

export type RunOutcome =
  /** Where delegates may have added to its usage, only the record has the answer. */
  | { kind: "completed"; answer?: Answer }
  /** This process is stopping or has no room, and any can go on from the last saved step. */
  | { kind: "paused" }
  /** Its calls wait outside the fleet, and any process will wake it. */
  | { kind: "asleep" }
  /** A write was refused: the generation has ended, or has another owner. */
  | { kind: "disowned" };

/** One owner's run of a generation: ask the model, save its reply, run its calls, and again. */
export class ToolLoop {
  readonly #generation: ClaimedGeneration;
  readonly #trace: TraceContext;
  readonly #deps: LoopDeps;
  readonly #narrator: Narrator;
  /** What the generation has added to its chat. */
  #added: Turn[] = [];
  #asking = false;
  #draining = false;

  constructor(generation: ClaimedGeneration, trace: TraceContext, deps: LoopDeps) {
    this.#generation = generation;
    this.#trace = trace;
    this.#deps = deps;
    this.#narrator = new Narrator(generation);
  }

  /** It always starts from the last saved step. */
  async run(): Promise<RunOutcome> {
    const { request, offer, steps, tenant } = this.#generation;
    const [sent, toolbox] = await Promise.all([this.#givenTurns(), this.#toolbox()]);
    const given = withInstructions(sent, request.agent);
    const gallery = this.#deps.media.gallery(tenant, showsMediaIn(toolbox.catalog));
    const resumed = await this.#resume(toolbox);
    if (resumed.kind !== "answered") return resumed;
    for (;;) {
      const stopReason = stopReasonOf(steps, request);
      if (stopReason) return this.#finishAfterRound(stopReason);
      const turns = await this.#withToolsMedia(given.concat(this.#added), gallery);
      const fitTools = toolFitter({ catalog: toolbox.catalog, offer, request, turns });
      const reply = await this.#ask({ turns, tools: toolbox.tools }, fitTools);
      const ending = endingOfReply(reply, steps, request);
      this.#narrator.endReply(reply, { last: ending !== undefined });
      if (ending) return this.#finishWith(reply, ending);
      if (this.#draining) return this.#pauseAfter(reply);
      const round = await this.#saveAndRunRound(reply, toolbox);
      if (round.kind !== "answered") return round;
      this.#append(reply, round.results);
      if (!this.#hasRoomFor([reply.turn, round.results])) return { kind: "paused" };
    }
  }

  /** A model request is let finish. Waiting for calls can go on anywhere, so that stops at once. */
  drain(): void {
    this.#draining = true;
    if (!this.#asking) this.abandon();
  }

  abandon(): void {
    this.#generation.ownership.stop("draining");
  }

  /** For a wait with no limit of its own: for room in the heap, or for artifacts while their shard is down. */
  #whileOwned<T>(work: Promise<T>): Promise<T> {
    return orThrowReason(this.#generation.ownership.signal, work);
  }

  /** Large media stay outside the heap until a request is written, so there is time to wait for room. */
  async #givenTurns(): Promise<Turn[]> {
    const { request, tenant, ownership, holding } = this.#generation;
    const given = await this.#whileOwned(this.#deps.media.inline(request.turns, tenant, ownership.deadline));
    if (given === request.turns) return given;
    const weight = weighMedia(given);
    holding.requirePossible(weight, "The chat, with its media,");
    await this.#whileOwned(holding.reserve(holding.weight + weight));
    return given;
  }

  async #withToolsMedia(turns: Turn[], gallery: Gallery): Promise<Turn[]> {
    const { ownership, holding } = this.#generation;
    const held = gallery.weight;
    const shown = await this.#whileOwned(gallery.show(turns, ownership.deadline));
    const change = gallery.weight - held;
    if (change > 0) await this.#whileOwned(holding.reserve(holding.weight + change));
    else if (change < 0) holding.set(Math.max(0, holding.weight + change));
    return shown;
  }

  /** Chats that were small when they came can grow large together. One that is handed back is claimed once there is room. */
  #hasRoomFor(added: unknown): boolean {
    const { holding } = this.#generation;
    const weight = weighValue(added);
    if (holding.tryTake(weight)) return true;
    holding.requirePossible(weight, "The chat, with its results,");
    holding.set(holding.weight + weight);
    return holding.weight < MIN_HANDED_BACK_WEIGHT;
  }

  async #toolbox(): Promise<Toolbox> {
    const { offer, request } = this.#generation;
    const catalog = await this.#deps.catalog.lookingFor(offer);
    const repeats = new Repeats(this.#generation, catalog, this.#deps.limits);
    const delegates = new Delegates(this.#generation, catalog, this.#deps);
    return { catalog, repeats, delegates, tools: callableTools(catalog, offer, request) };
  }

  /** Reads what earlier owners added. The last reply's results come from running its round again, which repeats nothing. */
  async #resume(toolbox: Toolbox): Promise<RoundOutcome> {
    const { id, steps } = this.#generation;
    const last = steps.at(-1);
    if (!last) return { kind: "answered", results: [] };
    const stored = await this.#deps.records.generation(id);
    const saved = stored?.turns() ?? [];
    this.#added = saved.slice(
      0,
      saved.findLastIndex(({ role }) => role === "assistant"),
    );
    if (stored) await toolbox.delegates.readCutOff(stored, callsOfRound(id, steps.length, last.turn));
    const round = await this.#runRound(last, toolbox, (callId) => stored?.inheritedResult(callId));
    if (round.kind === "answered") this.#append(last, round.results);
    return round;
  }

  #ask(context: Context, fitTools: FitTools): Promise<Step> {
    this.#generation.ownership.signal.throwIfAborted();
    this.#asking = true;
    return askModel(this.#generation, {
      deps: this.#deps,
      context,
      fitTools,
      narrator: this.#narrator,
      trace: this.#trace,
    });
  }

  #saveAndRunRound(reply: Step, toolbox: Toolbox): Promise<RoundOutcome> {
    this.#asking = false;
    return this.#generation.saveAnd(reply, () => this.#runRound(reply, toolbox));
  }

  #runRound(
    step: Step,
    { catalog, tools, repeats, delegates }: Toolbox,
    inherited?: Round["inherited"],
  ): Promise<RoundOutcome> {
    const { id, steps, request, tenant } = this.#generation;
    const { calls, limits, media } = this.#deps;
    const refusal = refusalOfRound(step, steps.length, request);
    const scene = { generation: this.#generation, added: this.#added, catalog };
    return runRound(calls, this.#generation, {
      calls: callsOfRound(id, steps.length, step.turn),
      inherited,
      ruling: ({ id: callId, call }) => ({
        refusal: refusal ?? repeats.refusalOf(callId, call.name),
        answer: engineAnswer(call.name, tools, scene),
        delegate: delegates.delegateOf({ id: callId, call }),
      }),
      width: request.settings.parallelCalls === false ? 1 : limits.max_parallel_calls,
      trace: this.#trace,
      keepFiles: (results, until) =>
        this.#whileOwned(media.keep(request.turns.concat(this.#added, results), tenant, until)),
    });
  }

  #append({ turn }: Step, results: Turn[] = []): void {
    this.#added = this.#added.concat(turn, results);
  }

  async #pauseAfter(reply: Step): Promise<RunOutcome> {
    return { kind: (await this.#generation.save(reply)) ? "paused" : "disowned" };
  }

  async #finishWith(reply: Step, stopReason: StopReason): Promise<RunOutcome> {
    this.#append(reply);
    // To make a child's result may fail, and must not cost the reply.
    if (this.#generation.parentCallId) {
      return (await this.#generation.save(reply)) ? this.#complete(stopReason) : { kind: "disowned" };
    }
    return (await this.#generation.save(reply, stopReason)) ? this.#completed(stopReason) : { kind: "disowned" };
  }

  #finishAfterRound(stopReason: StopReason): Promise<RunOutcome> {
    this.#narrator.sayWithheld();
    return this.#complete(stopReason);
  }

  async #complete(stopReason: StopReason): Promise<RunOutcome> {
    const generation = this.#generation;
    const result = generation.parentCallId
      ? await this.#whileOwned(resultOfChild(generation, stopReason, this.#deps))
      : undefined;
    return (await generation.complete(stopReason, result)) ? this.#completed(stopReason) : { kind: "disowned" };
  }

  #completed(stopReason: StopReason): RunOutcome {
    const { id, createdAt, steps, costs, info, request } = this.#generation;
    if (request.agent?.delegates.length) return { kind: "completed" };
    const { model, lastTextOnly } = info;
    const usage = sumUsage(costs.map((cost) => cost.usage));
    return {
      kind: "completed",
      answer: { id, model, createdAt, stopReason, lastTextOnly, steps, turns: this.#added, usage },
    };
  }
}
