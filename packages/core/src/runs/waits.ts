import type { InBackground } from "../base/index.ts";
import { type CallReply, type CallState, type CallStateEvent, endingOf, replyOf } from "../model/index.ts";
import type { Signals } from "../redis/index.ts";
import type { Records } from "./records.ts";
import { decodeEvent } from "./stored-events.ts";

export interface WaitDeps {
  signals: Signals;
  records: Records;
  inBackground: InBackground;
}

/** A wait for a call's final status. It must begin before the call is submitted, or a quick ending could be missed. */
export class CallWait {
  /** It gives nothing if the wait is stopped, or the record is gone. */
  readonly ending: Promise<CallReply | undefined>;
  #resolve: (ending: CallReply | undefined) => void = () => {};
  #submitted = false;
  readonly #unlisten: () => void;

  constructor({ signals, records, inBackground }: WaitDeps, id: string) {
    this.ending = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    const read = async (): Promise<void> => {
      const found = await records.callState(id);
      if (!found || found.ending) this.end(found?.ending);
    };
    this.#unlisten = signals.listen(id, {
      notice: (notice) => {
        if (notice.type === "outcome") this.end(replyOf(notice.outcome));
        if (notice.type !== "call") return;
        if (notice.outcome || notice.call.endedWhile) this.end(endingOf(notice.call, notice.outcome));
        else inBackground("read a result", read());
      },
      recheck: async () => {
        if (this.#submitted && (await records.polledRoot(id))?.open[id] === undefined) await read();
      },
    });
  }

  /** From now on, a record that is not there is one that has been lost. */
  submitted(): void {
    this.#submitted = true;
  }

  end(ending?: CallReply): void {
    this.#unlisten();
    this.#resolve(ending);
  }
}

export interface EndWait {
  signal: AbortSignal;
  /** The root may have ended before this wait began. */
  checkFirst: boolean;
}

export interface CallWatcher {
  /** An event of the call, or of one below it. Any may be lost. */
  event(event: CallStateEvent): void;
  /** The call as it is read at first, and then every few seconds. */
  state(call: CallState): void;
}

/** Waits for records to end: by a notice, and by reading again in case that is lost. */
export class Waits {
  readonly #deps: WaitDeps;

  constructor(deps: WaitDeps) {
    this.#deps = deps;
  }

  forCall(id: string): CallWait {
    return new CallWait(this.#deps, id);
  }

  /** Hears of a direct call whose events this process watches, until the returned function is called. */
  watchCall(id: string, watcher: CallWatcher): () => void {
    const { signals, records, inBackground } = this.#deps;
    const recheck = async (): Promise<void> => {
      const found = await records.callState(id);
      if (found) watcher.state(found.call);
    };
    inBackground("read a call", recheck());
    return signals.listen(id, {
      notice: (notice) => notice.type === "event" && watcher.event(decodeEvent(notice.event) as CallStateEvent),
      recheck,
    });
  }

  /** Until a root that this process watches has ended or is gone. Rejects with the signal's reason. */
  forRoot(id: string, { signal, checkFirst }: EndWait): Promise<void> {
    const { signals, records, inBackground } = this.#deps;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const stop = (): void => {
        unlisten();
        signal.removeEventListener("abort", stop);
        if (signal.aborted) reject(signal.reason);
        else resolve();
      };
      const recheck = async (): Promise<void> => {
        const state = await records.polledRoot(id);
        if (!state || state.finishedAt !== undefined) stop();
      };
      const unlisten = signals.listen(id, { notice: ({ type }) => type === "end" && stop(), recheck });
      signal.addEventListener("abort", stop);
      if (checkFirst) inBackground("read a record", recheck());
    });
  }
}
