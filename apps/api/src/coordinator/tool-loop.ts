import {
  callsOfRound,
  joinTexts,
  type Message,
  type Step,
  type StopReason,
  type TraceContext,
} from "@toolyard/core/domain";
import type { ClaimedGeneration, Member } from "@toolyard/core/lifecycle";
import type { Media } from "../media/index.ts";
import type { Models, OfferedTool } from "../providers/index.ts";
import type { ObserveModel } from "../telemetry/model-requests.ts";
import { askModel } from "./ask-model.ts";
import { Narrator } from "./narrator.ts";
import { runRound } from "./round.ts";
import { refusalOfRound, stopReasonOf } from "./rules.ts";

export interface LoopDeps {
  member: Member;
  models: Models;
  media: Media;
  observeModel: ObserveModel;
}

/** One owner's run of a generation: ask the model, save its reply, run its calls, and again. */
export class ToolLoop {
  readonly #generation: ClaimedGeneration;
  readonly #trace: TraceContext;
  readonly #deps: LoopDeps;
  #asking = false;
  #draining = false;

  constructor(generation: ClaimedGeneration, trace: TraceContext, deps: LoopDeps) {
    this.#generation = generation;
    this.#trace = trace;
    this.#deps = deps;
  }

  /** It always starts from the last saved step. `left` means that the rest is for another process. */
  async run(): Promise<"ended" | "left"> {
    const generation = this.#generation;
    const { signal } = generation.ownership;
    const [messages, tools] = await Promise.all([this.#savedMessages(), this.#tools()]);
    const narrator = new Narrator(generation, joinTexts(generation.steps.map((step) => step.message.content ?? "")));
    for (;;) {
      const last = generation.steps.at(-1);
      if (last) {
        messages.push(...(await this.#runRound(last)));
        const stopReason = stopReasonOf(generation.steps, generation.request);
        if (stopReason) return this.#complete(last, stopReason, narrator);
      }
      signal.throwIfAborted();
      this.#asking = true;
      const step = await askModel(generation, { ...this.#deps, messages, tools, narrator, trace: this.#trace });
      const ours = callsOfRound(generation.id, generation.steps.length + 1, step.message);
      const stopReason = ours.length === 0 ? stopReasonOf([...generation.steps, step], generation.request) : undefined;
      narrator.endReply(step, { last: stopReason !== undefined });
      const saved = await generation.save(step, stopReason);
      this.#asking = false;
      if (saved && stopReason) return "ended";
      if (!saved || this.#draining) return "left";
      messages.push(step.message);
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

  #runRound(step: Step): Promise<Message[]> {
    const generation = this.#generation;
    const { member } = this.#deps;
    return runRound(member, generation, {
      calls: callsOfRound(generation.id, generation.steps.length, step.message),
      refusal: refusalOfRound(step, generation.steps.length, generation.request),
      width: generation.request.parameters.parallel_tool_calls === false ? 1 : member.limits.max_parallel_calls,
      trace: this.#trace,
    });
  }

  async #complete(last: Step, stopReason: StopReason, narrator: Narrator): Promise<"ended" | "left"> {
    narrator.sayWithheld(last);
    return (await this.#generation.complete(stopReason)) ? "ended" : "left";
  }

  /** The chat up to the last saved reply. That reply's results come from running its round again, which repeats nothing. */
  async #savedMessages(): Promise<Message[]> {
    const { id, request, steps, tenant, ownership } = this.#generation;
    const { member, media } = this.#deps;
    const given = await media.inline(request.messages, tenant, ownership.deadline);
    const added = steps.length === 0 ? [] : ((await member.records.generation(id))?.messages() ?? []);
    return [...given, ...added.slice(0, added.findLastIndex(({ role }) => role === "assistant") + 1)];
  }

  async #tools(): Promise<OfferedTool[]> {
    const { offer, request } = this.#generation;
    const { tools } = await this.#deps.member.catalog.lookingFor(offer);
    const clientTools = request.clientTools.map((entry): OfferedTool => ({ ...entry.function, clientEntry: entry }));
    return [...offer.flatMap((name) => tools.get(name) ?? []), ...clientTools];
  }
}
