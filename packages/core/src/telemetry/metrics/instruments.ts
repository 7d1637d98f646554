import { Counter, Gauge, Histogram, Registry } from "prom-client";

/** From a tool that answers at once to a generation's default deadline. */
const SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];

/** Makes metrics in a registry of their own, each named `toolyard_NAME`. */
export class Instruments {
  readonly registry = new Registry();

  counter<Label extends string = never>(name: string, help: string, labelNames: Label[] = []): Counter<Label> {
    return new Counter({ ...this.#named(name), help, labelNames });
  }

  gauge<Label extends string = never>(name: string, help: string, labelNames: Label[] = []): Gauge<Label> {
    return new Gauge({ ...this.#named(name), help, labelNames });
  }

  seconds<Label extends string = never>(name: string, help: string, labelNames: Label[] = []): Histogram<Label> {
    return new Histogram({ ...this.#named(name), help, labelNames, buckets: SECONDS });
  }

  #named(name: string): { name: string; registers: Registry[] } {
    return { name: `toolyard_${name}`, registers: [this.registry] };
  }
}

/** A clock that is set back must not make a duration negative. */
export const secondsOf = ([from, to]: [fromMs: number, toMs: number]): number => Math.max(0, to - from) / 1000;
