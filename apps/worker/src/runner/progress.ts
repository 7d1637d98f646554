const INTERVAL_MS = 250;
const MAX_LENGTH = 1000;

/** Passes on a tool's progress, at most four times a second. Of what comes between, the latest is kept. */
export class ProgressReporter {
  readonly #send: (text: string) => void;
  #timer: NodeJS.Timeout | undefined;
  #latest: string | undefined;
  #stopped = false;

  constructor(send: (text: string) => void) {
    this.#send = send;
  }

  report(text: string): void {
    if (this.#stopped) return;
    this.#latest = text.slice(0, MAX_LENGTH).toWellFormed();
    if (!this.#timer) this.#flush();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #flush(): void {
    this.#timer = undefined;
    if (this.#latest === undefined) return;
    this.#send(this.#latest);
    this.#latest = undefined;
    this.#timer = setTimeout(() => this.#flush(), INTERVAL_MS);
  }
}
