import { isFinalCallStatus, type JsonObject } from "@toolyard/core/domain";
import type { Member } from "@toolyard/core/lifecycle";
import { type Ending, endingOf, type StoredCall } from "@toolyard/core/store";
import type { CallEvent, ObservedCall } from "../sources/source.ts";

type Emit = (event: CallEvent) => void;

/** Tells this worker's modules and extensions what happens to one call. */
export class CallEvents {
  readonly #subject: Omit<StoredCall, "outcome">;
  readonly #emit: Emit;
  #arguments: JsonObject;

  constructor(subject: Omit<StoredCall, "outcome">, emit: Emit) {
    this.#subject = subject;
    this.#emit = emit;
    this.#arguments = subject.arguments;
  }

  observed(args: JsonObject = this.#arguments): ObservedCall {
    const { call, root, info } = this.#subject;
    const { id: callId, name, chain, origin, originExtension } = call;
    return { callId, name, arguments: args, chain, origin, originExtension, tenant: root.tenant, user: info.user };
  }

  arrived(): void {
    this.#emit({ type: "tool_call", call: this.observed() });
  }

  asked(args: JsonObject): void {
    this.#emit({ type: "tool_confirmation_requested", call: this.observed(args) });
  }

  blocked(args: JsonObject, reason: string): void {
    this.#emit({
      type: "permission_decision",
      call: this.observed(args),
      decision: "denied",
      source: "policy",
      reason,
    });
  }

  approved(args: JsonObject, source: "user" | "remembered" | "policy"): void {
    this.#arguments = args;
    if (this.#subject.call.attempts > 0) return;
    this.#emit({ type: "permission_decision", call: this.observed(), decision: "approved", source });
  }

  /** Its wait for a person has ended with anything but an approval. */
  unapproved({ code, approval }: Ending["call"]): void {
    const decision = code === "denied" ? "denied" : "cancelled";
    const source = approval?.decision ? "user" : "policy";
    this.#emit({ type: "permission_decision", call: this.observed(), decision, source, reason: approval?.reason });
  }

  ended({ call, result }: Ending): void {
    if (!isFinalCallStatus(call.status)) return;
    this.#emit({
      type: "tool_result",
      call: this.observed(),
      status: call.status,
      executed: call.attempts > 0,
      result,
    });
  }
}

/** A call that waits for a person has no worker, so the one that asked is told if it ends there. */
export function reportUnapproved(member: Member, emit: Emit): void {
  const report = async (id: string): Promise<void> => {
    const stored = await member.records.storedCall(id);
    if (!stored) return;
    const events = new CallEvents(stored, emit);
    events.unapproved(stored.call);
    events.ended(endingOf(stored.call, stored.outcome));
  };
  member.signals.listen("unapproved", {
    notice: (notice) => notice.type === "call" && member.inBackground("report a decision", report(notice.call.id)),
  });
}
