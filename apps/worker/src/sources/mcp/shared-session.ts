import type { Session } from "./session.ts";

/** A session that many use. When it has ended, the next to ask opens another, which all who wait share. */
export class SharedSession {
  readonly #open: () => Promise<Session>;
  #current: Session | undefined;
  #opening: Promise<Session> | undefined;

  constructor(open: () => Promise<Session>) {
    this.#open = open;
  }

  async get(): Promise<Session> {
    if (this.#current?.isOpen) return this.#current;
    this.#opening ??= this.#open()
      .then((session) => {
        this.#current = session;
        return session;
      })
      .finally(() => {
        this.#opening = undefined;
      });
    return this.#opening;
  }
}
