import type { ErrorCode, RecordKind } from "../base/index.ts";
import type { CallError, CallErrorCode, CallOrigin, CallStatus, Decision } from "./call.ts";
import type { GapState } from "./gap.ts";
import type { GenerationStatus, StopReason } from "./generation.ts";
import type { Replay, SourceKind, ToolSettings } from "./tool.ts";
import type { TraceContext } from "./trace-context.ts";
import type { DetailedTokenSums, TokenSums } from "./usage.ts";

/*
 * What is stored. A root is one hash, with these fields:
 *
 *   state, call:ID                     `RootState` and `CallState`, which scripts own and change
 *   info, context                      `RootInfo`; the `x-tool-context-*` values, until the root ends
 *   arguments:ID, outcome:ID           a call's
 *   request, step:N, unanswered:N      a generation's: its chat, each reply, and each model request that gave none
 *   request:rest                       the end of a large request: see runs/lua/request.lua
 *   cut-off:ID                         a resumed generation's: a delegate's call to be carried on. See `CutOff`
 *   resend                             a chat's with no key, until its answer is delivered: see runs/lua/resend-index.lua
 *   error                              a generation's, if its coordinator failed it
 *   offer                              format 1 only: the names of the tools on offer, until the root ends
 *
 * All but the states are JSON that scripts do not decode. Scripts keep the members of a state that they do not know, so
 * an optional member can be added without a new format. Times are epoch milliseconds by Redis's clock.
 */

/** The format of new roots. A root keeps the one that it was made in. */
export const FORMAT = 2;

/** A generation, or the frame around a direct call. */
export interface RootState {
  format: number;
  id: string;
  kind: RecordKind;
  tenant: string;
  traceparent: string;
  /** For its index entries: see runs/lua/tags.lua. */
  modelTag?: string;
  userTag?: string;

  status: GenerationStatus;
  code?: ErrorCode;
  stopReason?: StopReason;
  /** Raised each time the work is queued again. Only the job of the current epoch can claim it. */
  epoch: number;
  /** `PROCESS/N`. An open generation that has none is asleep, or waiting for a coordinator. */
  owner?: string;
  /** All of its open calls wait outside the fleet. It has no owner and no job until one of them waits no longer. */
  asleep?: true;
  /** The sweep has been told to leave it alone, so the next change of a call's status must make it due again. */
  rests?: true;
  /** Its chat had artifacts when it last went to sleep, so a later deadline wakes it to renew them. */
  hasFiles?: true;
  /** How many of the owner's writes have landed, which tells a repeated write from a lost one. */
  writes?: number;
  /** Owners that died since the last saved step. */
  losses: number;

  /** It has no key, and its creator may yet tell the client that it was refused. So it has no job, and is not taken over. */
  unconfirmed?: true;
  /** It was cancelled because it was never confirmed. */
  abandoned?: true;

  /** The digest of its set of tools, until it ends. */
  tools?: string;
  steps: number;
  unanswered?: number;
  /** The sum over its own model requests, which inherited steps are not. */
  tokens?: TokenSums;
  /** The event log has text of a reply that has not been saved, so the loss of the owner voids it. */
  unsavedText?: boolean;
  /** The processes that are told of its end, or of its events too. */
  watchers: Record<string, Interest>;
  /** Until then a reader waits for text in the event log, so the owner writes it promptly. */
  followedUntil?: number;

  /** How many calls have been submitted, and how many now wait for a person. */
  calls: number;
  awaiting: number;
  /** How many wait outside the fleet, for any reason. Absent where none does, and in format 1. */
  waiting?: number;
  /** The open calls, each with its tool's name while it runs or awaits its callback, else "". */
  open: Record<string, string>;
  /** The tools that a person has allowed for the rest of the root. */
  remembered?: Record<string, true>;
  /** The servers that it has a session with, each in its field `session:SERVER` until it ends. */
  sessions?: Record<string, true>;
  /** A tool that is not safe to repeat has started, in it or below it. */
  unsafe?: boolean;

  /** For a delegate's generation: the calls that lead down to it, from the topmost generation's to its parent's. */
  above?: string[];
  /** The generations that its own calls have made. */
  children?: string[];
  /** Over all generations below it: their tokens, their calls that wait for a person, and at the top how many they made. */
  tokensBelow?: DetailedTokenSums;
  awaitingBelow?: Record<string, true>;
  callsBelow?: number;

  /** The digest of the `Idempotency-Key` that leads here, and that of the request which a resend must match. */
  idempotencyKey?: string;
  fingerprint?: string;

  /** It was cancelled because its recipient hung up. */
  hungUp?: true;
  /** The chat that it carries on, and how many of its steps are that one's. Their calls have outcomes here, but no states. */
  resumedFrom?: string;
  inheritedSteps?: number;

  bytes: number;
  maxBytes: number;
  maxCalls: number;
  retentionMs: number;
  /** Set until what a later turn needs has been kept. The record waits this long for that, whatever its retention. */
  keepMs?: number;

  deadline: number;
  /** Its request set the deadline, so it never moves. */
  fixedDeadline?: true;
  /** At the top, while any call `stopsClock`: the time that was left when it stopped, and when each such wait must end. */
  clock?: { leftMs: number; stops: Record<string, number> };
  createdAt: number;
  startedAt?: number;
  finishedAt?: number;
  gaps?: GapState[];
  expiresAt: number;
}

export type Interest = "end" | "events";

/** Whether a root has open calls, and all of them wait outside the fleet. */
export const isIdle = ({ waiting, open }: RootState): boolean => waiting === Object.keys(open).length;

/** What an open call waits for, in no worker's hands, beyond its turn in the queue: see runs/lua/waits.lua. */
export type WaitReason = "approval" | "callback" | "delegate" | "permit" | "retry";

/** What never changes about a root. */
export interface RootInfo {
  user: string | null;
  /** The key's `tools`, which bound every call below the root. */
  allowedTools?: string[];
  /** Signs the root's call and callback tokens. It is in no record. */
  secret: string;
  trace: TraceContext;
}

export interface GenerationInfo extends RootInfo {
  model: string;
  metadata: Record<string, string>;
  lastTextOnly: boolean;
  /** `model` names an agent. */
  isAgent?: true;
  /** For a delegate's generation: the agents above it, from the topmost. */
  askedBy?: string[];
  /** The stored response that it follows. */
  follows?: string;
  /** It outlasts its record: as a stored response, with its chat, or else for its conversation, with only what it added. */
  kept?: "stored" | "remembered";
}

/** What a call that is refused for overload would have waited for. */
export const OVERLOAD_CAUSES = ["workers", "max_running", "tool_limits"] as const;

export interface CallState {
  id: string;
  /** Its place among its root's calls, in the order of their submission. */
  sequence: number;
  parentId?: string;
  hasChildren?: boolean;
  /** For a delegate's call: the generation that it waits for, and why that failed. */
  childId?: string;
  childFailure?: { code: ErrorCode; message?: string };
  /** The calls that it has made after its attempt was over. */
  lateCalls?: number;
  name: string;
  label: string;
  /** The calls that hold workers, from the topmost of its root down to this one. Its length is the depth of its queue. */
  chain: string[];
  /** The delegates' calls above its root, which hold none. See `wholeChain`. */
  asks?: string[];
  origin: CallOrigin;
  originExtension?: string;
  /** Absent where the tool is unknown. */
  kind?: SourceKind;
  pool?: string;
  /** Absent where it is the root's. */
  trace?: TraceContext;

  status: CallStatus;
  code?: CallErrorCode;
  waitsFor?: WaitReason;
  /** This wait does not count towards its root's deadline. */
  stopsClock?: true;
  /** Format 1 only: it waits for a permit. */
  parked?: true;
  /** Its status when it was ended from outside. Such a call has no stored outcome: see `endingOf`. */
  endedWhile?: CallStatus;
  /** It was cancelled because its parent's attempt or its generation ended. */
  orphaned?: boolean;
  epoch: number;
  owner?: string;
  /** The process that claimed it last. */
  worker?: string;
  /** The process that is told of its end. */
  waiter?: string;
  /** The number of the attempt's last progress report. */
  report?: number;
  attempts: number;
  retried?: number;
  losses: number;
  replay?: Replay;
  /** An unsafe descendant has started, so the call never runs again. */
  tainted?: boolean;
  /** It has passed the guards, and its stored arguments are the ones to run. */
  cleared?: boolean;
  approval?: ApprovalState;
  /** Its callback has come, to that process, so its tool is never entered again. The answer has a key of its own. */
  callback?: { digest: string; process: string };
  limits?: Pick<ToolSettings, "concurrency" | "rateLimit">;
  /** It has a place under its tenant's `max_running`. */
  counted?: true;
  /** Its permit came while it had no such place, so it gave that up, and is first in line for the next. */
  steppedAside?: true;
  /** It was not started, since its tool usually takes this long. */
  usualMs?: number;
  /** It timed out while its pool was paused. */
  poolWasPaused?: true;
  /** It was refused for overload: about how long it would have waited, and for what. */
  refusal?: { waitMs: number; cause: (typeof OVERLOAD_CAUSES)[number] };

  /** Absent for an interactive tool. */
  timeoutMs?: number;
  deadline: number;
  outerDeadline: number;
  createdAt: number;
  queuedAt: number;
  startedAt?: number;
  finishedAt?: number;
  stoppedAt?: number;
  gaps?: GapState[];
}

/** A delegate's call that a hang-up cut off. `error` is its result if its child can no longer be carried on. */
export interface CutOff {
  childId: string;
  error: CallError;
}

/** What came to a call's callback URL. */
export interface CallbackAnswer {
  failed: boolean;
  mimeType?: string;
  filename?: string;
  base64: string;
}

export interface ApprovalState {
  requestedAt: number;
  /** A guard asked for it, so `allow_tool` does not answer it. */
  demanded: boolean;
  /** It was answered by `allow_tool` on another call. */
  remembered?: boolean;
  /** The time under which it is, or was, in the index of waiting calls. */
  expiresAt?: number;
  /** Its wait is over, and any decision has been recorded. */
  closed?: true;
  decision?: Decision;
  key?: string;
  by?: string;
  reason?: string;
  at?: number;
}
