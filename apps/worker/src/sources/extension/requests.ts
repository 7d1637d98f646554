import { randomUUID } from "node:crypto";
import type { Frame } from "./frames.ts";

interface OpenRequest<Subject> {
  subject: Subject;
  resolve(answer: Frame): void;
  reject(reason: unknown): void;
}

/** Our frames of one kind that wait for the extension's answer, each with what it is about. */
export class Requests<Subject> {
  readonly #open = new Map<unknown, OpenRequest<Subject>>();
  readonly #send: (frame: Frame) => void;
  readonly #onAbandoned: ((id: string) => void) | undefined;

  /** `send` throws if it cannot. `onAbandoned` hears of each request whose signal aborts while it is open. */
  constructor(send: (frame: Frame) => void, onAbandoned?: (id: string) => void) {
    this.#send = send;
    this.#onAbandoned = onAbandoned;
  }

  get size(): number {
    return this.#open.size;
  }

  subjectOf(id: unknown): Subject | undefined {
    return this.#open.get(id)?.subject;
  }

  async ask(frame: Frame, subject: Subject, signal: AbortSignal): Promise<Frame> {
    signal.throwIfAborted();
    // Fresh for each attempt, so that a late answer to one is never taken for the answer to the next.
    const id = randomUUID();
    const abandon = (): void => {
      this.#take(id)?.reject(signal.reason);
      this.#onAbandoned?.(id);
    };
    this.#send({ ...frame, id });
    signal.addEventListener("abort", abandon);
    try {
      return await new Promise((resolve, reject) => this.#open.set(id, { subject, resolve, reject }));
    } finally {
      signal.removeEventListener("abort", abandon);
    }
  }

  /** An answer to nothing that is open is ignored. */
  answer(frame: Frame): void {
    this.#take(frame.id)?.resolve(frame);
  }

  failAll(reason: Error): void {
    for (const id of this.#open.keys()) this.#take(id)?.reject(reason);
  }

  #take(id: unknown): OpenRequest<Subject> | undefined {
    const request = this.#open.get(id);
    this.#open.delete(id);
    return request;
  }
}
