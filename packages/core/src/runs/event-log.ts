import type { Signals } from "../redis/index.ts";
import { Follower, type FollowerDeps, type FollowOptions } from "./follower.ts";

type EventLogDeps = FollowerDeps & { signals: Signals };

/** Reads generations' events, on any process. */
export class EventLog {
  readonly #deps: EventLogDeps;

  constructor(deps: EventLogDeps) {
    this.#deps = deps;
  }

  /**
   * Gives a generation's events to `hear`, until its last. It also ends if the generation is erased or has expired.
   * Rejects with the signal's reason, or with what `hear` throws.
   */
  async follow(id: string, options: FollowOptions): Promise<void> {
    const { signal, live } = options;
    signal.throwIfAborted();
    const follower = new Follower(this.#deps, id, options);
    const unlisten = this.#deps.signals.listen(id, follower);
    const abort = (): void => follower.fail(signal.reason);
    signal.addEventListener("abort", abort);
    try {
      await follower.run();
    } finally {
      unlisten();
      signal.removeEventListener("abort", abort);
      live?.close();
    }
  }
}
