import { kindOf } from "../base/index.ts";
import type { HeapBudget, Holding } from "../limits/index.ts";
import { isIdle, type Notice } from "../model/index.ts";
import type { Identity } from "../redis/index.ts";
import { Ownership, type StopCause } from "./ownership.ts";
import type { Transitions } from "./transitions.ts";
import type { WaitDeps } from "./waits.ts";

/** Heartbeats come five times a lease, so at any time at least four fifths of one are left. */
const CERTAIN_SHARE = 0.75;
/** A claim's own timers, listeners and state. */
const CLAIM_WEIGHT = 4096;

export interface ClaimDeps extends WaitDeps {
  identity: Identity;
  heap: HeapBudget;
  transitions: Transitions;
}

/** This process's hold on one record. */
export interface Claim {
  /** Each claim has a name of its own, since a job can come back to the process that still holds it. */
  owner: string;
  ownership: Ownership;
  /** The record's, by Redis's clock, as it was last heard. */
  deadline: number;
  /** What the work holds of the heap's budget, until the claim is closed. */
  holding: Holding;
  /** Redis has taken a write or a read, sent at that `performance.now()`, that showed the record as ours. */
  confirm(sentAt: number): void;
  /** Whether it was confirmed so lately that our lease cannot have run out since. After a long pause it was not. */
  isCertain(): boolean;
  /** Hears that a reader has begun to wait for the generation's text in the event log. */
  onFollowed?(): void;
  /** Hears that all of the generation's open calls wait outside the fleet, or did a moment ago. */
  onIdle?(): void;
  /** Makes way for the next suspect, if this work was one. */
  leaveLane(): void;
  close(): void;
}

/** A record that Redis has just given to this process. The times are by Redis's clock. */
export interface Won {
  id: string;
  deadline: number;
  now: number;
  leaveLane?(): void;
  /** Of the data that came with it. */
  weight?: number;
  /** The holding of the request that brought its data, which is kept for as long as the claim. */
  brought?: Holding;
}

function causeIn(notice: Notice): StopCause | undefined {
  if (notice.type !== "call") return undefined;
  return notice.call.status === "timed_out" ? "timed_out" : "ended";
}

/**
 * The claims that this process holds. A record can name an owner that has moved on, when Redis has lost or refused that
 * owner's last write. Its process lives, so no lease will run out: `reconcile` asks, and the claim is given up here.
 */
export class Claims {
  readonly #deps: ClaimDeps;
  readonly #held = new Set<string>();
  #count = 0;

  constructor(deps: ClaimDeps) {
    this.#deps = deps;
    deps.signals.listen("claims", {
      notice: (notice) => {
        if (notice.type !== "owned" || this.#held.has(notice.owner)) return;
        deps.inBackground("give up a claim", this.#giveUp(notice.id, notice.owner));
      },
    });
  }

  /**
   * Gives `attempt` an owner's name. If Redis grants it a record, it calls `hold`, and must in the end close the claim.
   * For a `call`, `depth` is how many are above it.
   */
  async open<T>(
    attempt: (owner: string, hold: (won: Won) => Claim, holding: Holding) => Promise<T>,
    call?: { id: string; depth: number },
  ): Promise<T> {
    const { identity, heap, signals } = this.#deps;
    const owner = `${identity.process}/${++this.#count}`;
    const holding = heap.open("work", call?.depth ?? 0);
    let claim: Claim | undefined;
    // The notice of a call's end can overtake the reply to a claim that has started it, and no later write would tell.
    let overtaking: StopCause | undefined;
    const unlisten = call && signals.listen(call.id, { notice: (notice) => (overtaking ??= causeIn(notice)) });
    const sentAt = performance.now();
    this.#held.add(owner);
    try {
      return await attempt(
        owner,
        (won) => {
          claim = this.#hold(owner, holding, won);
          claim.confirm(sentAt);
          if (overtaking) claim.ownership.stop(overtaking);
          return claim;
        },
        holding,
      );
    } catch (error) {
      claim?.close();
      throw error;
    } finally {
      unlisten?.();
      if (!claim) {
        this.#held.delete(owner);
        holding.release();
      }
    }
  }

  #hold(owner: string, holding: Holding, { id, deadline, now, leaveLane = () => {}, weight = 0, brought }: Won): Claim {
    const { signals, records, transitions, identity, inBackground } = this.#deps;
    const isGeneration = kindOf(id) === "generation";
    let confirmedAt = 0;
    holding.set(CLAIM_WEIGHT + weight);
    brought?.share();
    const hearOfWaits = (heard: { deadline: number; idle: boolean }): void => {
      ownership.moveDeadline(heard.deadline - claim.deadline);
      claim.deadline = heard.deadline;
      if (heard.idle) claim.onIdle?.();
    };
    const unwatch = signals.listen(id, {
      notice: (notice) => {
        const cause = causeIn(notice);
        if (cause) ownership.stop(cause);
        else if (notice.type === "followed") claim.onFollowed?.();
        else if (notice.type === "waits") hearOfWaits(notice);
        // A direct call is its own root, and the root's end says no more than the call's.
        else if (notice.type === "end" && isGeneration) ownership.stop("ended");
      },
      recheck: async () => {
        const sentAt = performance.now();
        const record = isGeneration ? await records.polledRoot(id) : (await records.callState(id))?.call;
        if (record?.owner !== owner || record.finishedAt !== undefined) return ownership.stop("ended");
        claim.confirm(sentAt);
        if ("open" in record) hearOfWaits({ deadline: record.deadline, idle: isIdle(record) });
      },
    });
    const onOverdue = (): void => inBackground("settle overdue work", transitions.run("reconcile", { id }));
    const ownership = new Ownership(deadline - now, { onOverdue, unwatch });
    const claim: Claim = {
      owner,
      ownership,
      deadline,
      holding,
      leaveLane,
      confirm: (sentAt) => {
        confirmedAt = Math.max(confirmedAt, sentAt);
      },
      isCertain: () => performance.now() - confirmedAt < identity.leaseMs * CERTAIN_SHARE,
      close: () => {
        ownership.close();
        leaveLane();
        if (!this.#held.delete(owner)) return;
        holding.release();
        brought?.release();
      },
    };
    return claim;
  }

  #giveUp(id: string, owner: string): Promise<unknown> {
    const { transitions } = this.#deps;
    return kindOf(id) === "generation"
      ? transitions.run("releaseGeneration", { id, owner, crashed: true })
      : transitions.run("releaseCall", { id, owner, crashed: true, delayMs: 0 });
  }
}
