import type {
  CallErrorCode,
  Decision,
  ErrorCode,
  FinalCallStatus,
  FinalGenerationStatus,
  Replay,
  StopReason,
} from "../domain/index.ts";
import type { Connection } from "./connection.ts";
import advanceGeneration from "./lua/advance-generation.lua";
import cancel from "./lua/cancel.lua";
import claimCall from "./lua/claim-call.lua";
import claimGeneration from "./lua/claim-generation.lua";
import createGeneration from "./lua/create-generation.lua";
import decideCall from "./lua/decide-call.lua";
import erase from "./lua/erase.lua";
import follow from "./lua/follow.lua";
import holdCall from "./lua/hold-call.lua";
import admission from "./lua/lib/admission.lua";
import context from "./lua/lib/context.lua";
import liveness from "./lua/lib/liveness.lua";
import moves from "./lua/lib/moves.lua";
import permits from "./lua/lib/permits.lua";
import tree from "./lua/lib/tree.lua";
import reconcile from "./lua/reconcile.lua";
import releaseCall from "./lua/release-call.lua";
import releaseGeneration from "./lua/release-generation.lua";
import reportProgress from "./lua/report-progress.lua";
import settleCall from "./lua/settle-call.lua";
import startCall from "./lua/start-call.lua";
import submitCalls from "./lua/submit-calls.lua";
import { type Script, script } from "./scripts.ts";
import type { CallState, Ended, Job, Notice, VoidJob } from "./state.ts";

/** What `create_root` in lua/lib/admission.lua takes. */
export interface NewRoot {
  id: string;
  tenant: string;
  traceparent: string;
  timeoutMs: number;
  /** What the caller's process wants to be told of. */
  interest?: "end" | "events";
  idempotencyKey?: string;
  /** The request that the idempotency key stands for. */
  fingerprint?: string;
  redisFull: boolean;
  maxActive: number;
  tenantMaxActive?: number;
  maxCalls: number;
  maxBytes: number;
  retentionMs: number;
}

export type RootRefusal = "idempotency_mismatch" | "redis_full" | "fleet_busy" | "tenant_busy";

export interface NewCall
  extends Pick<
    CallState,
    | "id"
    | "parentId"
    | "name"
    | "label"
    | "chain"
    | "origin"
    | "originExtension"
    | "kind"
    | "pool"
    | "trace"
    | "timeoutMs"
  > {
  refusal?: { status: FinalCallStatus; code: CallErrorCode };
}

export type CallsAbove =
  | { root: NewRoot }
  | { generation: { id: string; owner: string; step: number } }
  | { parent: { id: string; attempt: number; timeoutMs?: number } };

export interface GenerationEnding {
  status: FinalGenerationStatus;
  code?: ErrorCode;
  stopReason?: StopReason;
}

export type Permit = Pick<CallState, "name" | "limits">;

type Owned = { id: string; owner: string };
type Claim = Owned & { epoch: number; alone: boolean };

/** Every state change there is, as `[input, answer]`. Each script's header says what they mean. */
interface Signatures {
  createGeneration: [{ root: NewRoot }, "created" | "repeated" | "attached" | RootRefusal];
  claimGeneration: [Claim, "claimed" | "suspect" | "gone"];
  advanceGeneration: [Owned & { batch: number; step?: number; ending?: GenerationEnding }, "saved" | "stale"];
  releaseGeneration: [Owned & { crashed: boolean }, "released" | "stale"];
  submitCalls: [
    CallsAbove & { calls: NewCall[]; waits: boolean },
    "submitted" | "attached" | "stale" | "parent_gone" | RootRefusal,
  ];
  claimCall: [Claim, "claimed" | "suspect" | "gone"];
  holdCall: [Owned & { timeoutMs: number; demanded: boolean }, "held" | "remembered" | "stale"];
  decideCall: [
    { id: string; decision: Decision; by?: string; reason?: string },
    "decided" | "repeated" | "late" | "missing",
  ];
  startCall: [Owned & { replay: Replay; limits: CallState["limits"] }, "started" | "parked" | "stale"];
  reportProgress: [Owned & { report: number }, "reported" | "stale"];
  settleCall: [
    Owned & { status: FinalCallStatus; code?: CallErrorCode; retryAfterMs?: number; permit?: Permit },
    "settled" | "retried" | "late" | "stale",
  ];
  releaseCall: [Owned & { crashed: boolean; delayMs: number }, "released" | "stale"];
  cancel: [{ id: string; reason: "cancel" | "abandon" | "pool_deleted" }, "cancelled" | "ended" | "missing"];
  reconcile: [{ id: string }, "reconciled" | "ended" | "missing"];
  follow: [{ id: string; after: number; limit: number }, "open" | "ended" | "missing"];
  erase: [{ id: string }, "erased" | "missing"];
}

export type TransitionName = keyof Signatures;
export type TransitionInput<Name extends TransitionName> = Signatures[Name][0];

export interface Transition<Name extends TransitionName> {
  answer: Signatures[Name][1];
  /** Redis's clock when the script ran. */
  now: number;
  values: (string | null)[];
  /** What the caller must now do: add these jobs, reconcile these roots, report these endings, take these notices. */
  jobs?: Job[];
  wake?: string[];
  /** And remove these, whose calls have ended in the queue. */
  voidJobs?: VoidJob[];
  ended?: Ended[];
  notices?: Notice[];
  /** With `attached`. */
  rootId?: string;
  /** With `settleCall`'s `late`. */
  call?: CallState;
  /** From `follow`: how many events the log holds. */
  total?: number;
}

const transition = (name: string, ...lua: string[]): Script =>
  script(name, context, liveness, tree, permits, moves, ...lua);

const SCRIPTS: Record<TransitionName, Script> = {
  createGeneration: transition("create-generation", admission, createGeneration),
  claimGeneration: transition("claim-generation", claimGeneration),
  advanceGeneration: transition("advance-generation", advanceGeneration),
  releaseGeneration: transition("release-generation", releaseGeneration),
  submitCalls: transition("submit-calls", admission, submitCalls),
  claimCall: script("claim-call", context, liveness, claimCall),
  holdCall: transition("hold-call", holdCall),
  decideCall: transition("decide-call", decideCall),
  startCall: transition("start-call", startCall),
  reportProgress: transition("report-progress", reportProgress),
  settleCall: transition("settle-call", settleCall),
  releaseCall: transition("release-call", releaseCall),
  cancel: transition("cancel", cancel),
  reconcile: transition("reconcile", reconcile),
  follow: transition("follow", follow),
  erase: transition("erase", erase),
};

/** Who runs a script. */
export interface Identity {
  process: string;
  leaseMs: number;
}

/** Runs one transition. Strings in `input` must be well-formed Unicode, since the script decodes it. */
export async function runTransition<Name extends TransitionName>(
  connection: Connection,
  name: Name,
  input: TransitionInput<Name> & Identity,
  values: readonly string[],
): Promise<Transition<Name>> {
  type Reply = [effects: string, ended: string | null, notices: string | null, values?: (string | null)[]];
  const reply = await connection.run<Reply>(SCRIPTS[name], [JSON.stringify(input), ...values]);
  const result = JSON.parse(reply[0]) as Transition<Name>;
  result.ended = reply[1] ? (JSON.parse(reply[1]) as Ended[]) : undefined;
  result.notices = reply[2] ? (JSON.parse(reply[2]) as Notice[]) : undefined;
  result.values = reply[3] ?? [];
  return result;
}
