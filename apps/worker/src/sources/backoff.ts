/** The waits between tries at something that keeps failing: doubling up to a cap, with jitter. */
export class Backoff {
  readonly #firstMs: number;
  readonly #maxMs: number;
  #failures = 0;

  constructor({ firstMs = 250, maxMs = 30_000 }: { firstMs?: number; maxMs?: number } = {}) {
    this.#firstMs = firstMs;
    this.#maxMs = maxMs;
  }

  /** The wait after a failure. Only a run that outlasted the cap starts it afresh, so a crash loop slows down. */
  nextMs(upForMs = 0): number {
    if (upForMs >= this.#maxMs) this.#failures = 0;
    const ceiling = Math.min(this.#maxMs, this.#firstMs * 2 ** this.#failures++);
    return Math.round(ceiling * (0.75 + Math.random() / 4));
  }
}
