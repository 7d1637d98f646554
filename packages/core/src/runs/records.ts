import { isCallId, isGenerationId, type JsonObject, maskCallbackTokens, rootPart } from "../base/index.ts";
import { type Holding, weighJson, weighLength } from "../limits/index.ts";
import {
  type CallRecord,
  type CallResult,
  type CallState,
  callRecordOf,
  type DecisionRecord,
  decisionRecordOf,
  type Ending,
  endingOf,
  type GenerationSummary,
  type Outcome,
  type RootInfo,
  type RootState,
  type Step,
  type StoredCall,
} from "../model/index.ts";
import { type Shards, script } from "../redis/index.ts";
import backlog from "./lua/backlog.lua";
import readBacklogTenant from "./lua/read-backlog-tenant.lua";
import readGeneration from "./lua/read-generation.lua";
import { numbered, parseRootState, StoredGeneration } from "./stored-generation.ts";
import type { TranscriptCodec } from "./transcript-codec.ts";

const READ_GENERATION = script("read-generation", readGeneration);
const READ_BACKLOG_TENANT = script("read-backlog-tenant", readBacklogTenant, { backlog });

/** A generation of up to this many bytes is read at once, and weighed afterwards. */
const SMALL_BYTES = 128 * 1024;
const RECORD = "The generation's record";

/** A request that reads a generation. */
export interface Reader {
  /** It is charged for what is read, which throws where the heap has no room. */
  holding: Holding;
  /** A generation that it may not see is not there, whatever its size. */
  maySee(tenant: string): boolean;
}

export interface ReadOptions {
  /** The request holds the whole chat before it, and is left unread unless it is asked for. */
  withRequest?: boolean;
  reader?: Reader;
}

/** Reads generations, calls and decisions. An id that is malformed, unknown or expired gives nothing. */
export class Records {
  readonly #shards: Shards;
  readonly #transcripts: TranscriptCodec;
  /** By root: the reads of `polledRoot` that have just been sent. */
  #polls: Map<string, Promise<RootState | undefined>> | undefined;

  constructor(shards: Shards, transcripts: TranscriptCodec) {
    this.#shards = shards;
    this.#transcripts = transcripts;
  }

  async rootState(id: string): Promise<RootState | undefined> {
    const [state] = await this.#fields(id, ["state"]);
    return state ? parseRootState(state) : undefined;
  }

  /** For a listener's `recheck`. All of a process's run at once, so those of one root and its calls share a read. */
  polledRoot(id: string): Promise<Readonly<RootState> | undefined> {
    if (!this.#polls) {
      this.#polls = new Map();
      queueMicrotask(() => {
        this.#polls = undefined;
      });
    }
    const read = this.#polls.get(rootPart(id)) ?? this.rootState(id);
    this.#polls.set(rootPart(id), read);
    return read;
  }

  /** Takes the id of the root or of any call in it. */
  async rootInfo(id: string): Promise<RootInfo | undefined> {
    const [info] = await this.#fields(id, ["info"]);
    return info ? (JSON.parse(info) as RootInfo) : undefined;
  }

  async generation(
    id: string,
    { withRequest = false, reader }: ReadOptions = {},
  ): Promise<StoredGeneration | undefined> {
    if (!isGenerationId(id)) return undefined;
    let maxBytes = reader && SMALL_BYTES;
    let taken = 0;
    for (;;) {
      const [names, values, bytes] = await this.#shards
        .of(id)
        .read<[string[], string[], number?]>(READ_GENERATION, { id, withRequest, maxBytes }, maxBytes);
      const fields = Object.fromEntries(names.map((name, index) => [name, values[index]]));
      const state = fields.state === undefined ? undefined : parseRootState(fields.state);
      if (state?.id !== id || reader?.maySee(state.tenant) === false) return undefined;
      if (reader) {
        const weight = bytes === undefined ? weighFields(values) : weighLength(bytes);
        reader.holding.take(weight - taken, RECORD);
        taken = weight;
      }
      if (bytes === undefined) return new StoredGeneration(state, fields, this.#transcripts);
      // One that still runs may have grown by the next read.
      maxBytes = bytes + SMALL_BYTES;
    }
  }

  async storedCall(id: string): Promise<(StoredCall & { root: RootState }) | undefined> {
    const wanted = ["state", "info", `call:${id}`, `arguments:${id}`, `outcome:${id}`];
    const [state, info, call, args, outcome] = await this.#fields(id, wanted);
    if (!state || !info || !call || !args) return undefined;
    return {
      root: parseRootState(state),
      info: JSON.parse(info) as RootInfo,
      call: JSON.parse(call) as CallState,
      arguments: JSON.parse(maskCallbackTokens(args)) as JsonObject,
      outcome: outcome ? (JSON.parse(outcome) as Outcome) : undefined,
    };
  }

  async call(id: string): Promise<CallRecord | undefined> {
    const stored = await this.storedCall(id);
    return stored && callRecordOf(stored);
  }

  /** A call's state, with its ending once it is final. */
  async callState(id: string): Promise<{ call: CallState; ending?: Ending } | undefined> {
    const [state, outcome] = await this.#fields(id, [`call:${id}`, `outcome:${id}`]);
    if (!state) return undefined;
    const call = JSON.parse(state) as CallState;
    if (call.finishedAt === undefined) return { call };
    return { call, ending: endingOf(call, outcome ? (JSON.parse(outcome) as Outcome) : undefined) };
  }

  /** One saved reply, for a reader that follows a generation and has no use for the rest. */
  async step(id: string, round: number): Promise<Step | undefined> {
    const [state, step] = await this.#fields(id, ["state", `step:${round}`]);
    return state && step ? this.#transcripts.decodeStep(parseRootState(state), JSON.parse(step)) : undefined;
  }

  /** A final call's result. One that was made by the generation which this one carries on has an outcome and no state. */
  async result(callId: string): Promise<CallResult | undefined> {
    const [state, stored] = await this.#fields(callId, [`call:${callId}`, `outcome:${callId}`]);
    const outcome = stored ? (JSON.parse(stored) as Outcome) : undefined;
    if (!state) return outcome?.result;
    const call = JSON.parse(state) as CallState;
    return call.finishedAt === undefined ? undefined : endingOf(call, outcome).result;
  }

  async decision(callId: string): Promise<DecisionRecord | undefined> {
    if (!isCallId(callId)) return undefined;
    const { client, keys } = this.#shards.of(callId);
    const [entry, args, user] = await client.hmget(keys.decision(callId), "entry", "arguments", "user");
    if (!entry) return undefined;
    return decisionRecordOf(
      JSON.parse(entry),
      JSON.parse(maskCallbackTokens(args ?? "null")),
      JSON.parse(user ?? "null"),
    );
  }

  /** Whose a generation or direct call is, for as long as its record, a decision or a webhook holds anything to erase. */
  async tenantOf(id: string): Promise<string | undefined> {
    if (!isGenerationId(id) && !isCallId(id)) return undefined;
    const root = await this.rootState(id);
    if (root?.id === id) return root.tenant;
    const shard = this.#shards.of(id);
    const ofDecisions = await shard.client.hget(shard.keys.decided(id), "tenant");
    return ofDecisions ?? (await shard.read<string | null>(READ_BACKLOG_TENANT, { id })) ?? undefined;
  }

  /** Leaves the request, calls and results unread. */
  async summary(id: string): Promise<GenerationSummary | undefined> {
    const state = await this.rootState(id);
    if (!state) return undefined;
    const names = ["info", "error", ...numbered("step", state.steps), ...numbered("unanswered", state.unanswered)];
    const values = await this.#fields(id, names);
    if (!values[0]) return undefined;
    const fields = Object.fromEntries(names.map((name, index) => [name, values[index] ?? undefined]));
    return new StoredGeneration(state, fields, this.#transcripts).summary();
  }

  async #fields(id: string, names: string[]): Promise<(string | null)[]> {
    if (!isGenerationId(id) && !isCallId(id)) return [];
    const { client, keys } = this.#shards.of(id);
    return client.hmget(keys.root(id), ...names);
  }
}

function weighFields(values: string[]): number {
  return values.reduce((weight, json) => weight + weighJson(json), 0);
}
