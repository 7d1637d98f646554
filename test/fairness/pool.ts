// A pool on the transition rig. The test is its only worker and takes jobs in BullMQ's order, so nothing depends on time.
import { setImmediate } from "node:timers/promises";
import { newDirectCallId } from "@toolyard/core/base";
import { newRoot, type TransitionRig } from "../faults/support/transition-rig.ts";

export const SLOTS = 8;

/** Calls that were made in the same millisecond wait for a permit in any order. */
async function nextMillisecond(): Promise<void> {
  const lastMs = Date.now();
  while (Date.now() === lastMs) await setImmediate();
}

export class Pool {
  /** The jobs that BullMQ would hold, the next first. */
  jobs = [];
  readonly generationJobs = [];
  /** By id: the last state of each call that has ended. */
  readonly ended = new Map();
  readonly #rig: TransitionRig;
  readonly #calls = new Map();

  constructor(rig: TransitionRig) {
    this.#rig = rig;
  }

  /** `tenants` has the settings of some keys. There are always other keys too. */
  async review(tenants = {}, { slots = SLOTS, paused = undefined } = {}): Promise<this> {
    const keys = Object.entries({ some: {}, other: {}, ...tenants }).map(([name, rest]) => ({ name, ...rest }));
    const reports = [{ role: "worker", pools: ["default"], concurrency: slots }];
    await this.#apply({ jobs: await this.#rig.review({ reports, tenants: keys, paused }) });
    return this;
  }

  /** Queues a direct call for each of those tenants, after all earlier ones, and answers with the ids. */
  async submit(tenants: string[], { limits = undefined, timeoutMs = undefined, process = "p" } = {}) {
    await nextMillisecond();
    return Promise.all(
      tenants.map(async (tenant) => {
        const [id, name] = [newDirectCallId(), limits ? "limited" : "plain"];
        this.#calls.set(id, { id, tenant, limits, owner: "p/0" });
        const call = { id, name, label: name, chain: [name], origin: "api", pool: "default", timeoutMs };
        const values = { info: "{}", calls: [{ arguments: "{}" }] };
        await this.send("submitCalls", { process, root: { ...newRoot(id), tenant }, calls: [call] }, values);
        return id;
      }),
    );
  }

  /** Queues those calls of a generation. */
  async submitRound(generation, ids: string[], { limits = undefined, ...fields } = {}) {
    await nextMillisecond();
    const name = limits ? "limited" : "plain";
    for (const id of ids) this.#calls.set(id, { id, limits, owner: "p/0" });
    const calls = ids.map((id) => ({
      id,
      name,
      label: name,
      chain: [name],
      origin: "model",
      pool: "default",
      ...fields,
    }));
    await this.send("submitCalls", { generation, calls }, { calls: ids.map(() => ({ arguments: "{}" })) });
  }

  /** Takes jobs until a call starts, and answers with that. */
  async start(fields = {}) {
    for (let job = this.jobs.shift(); job; job = this.jobs.shift()) {
      const { id, owner, limits } = this.#calls.get(job.id);
      if ((await this.send("claimCall", { id, owner, epoch: job.epoch })).answer !== "claimed") continue;
      const { answer } = await this.send("startCall", { id, owner, limits, replay: "never", ...fields });
      if (answer === "started") return this.#calls.get(id);
    }
    return undefined;
  }

  async startAll(fields = {}) {
    const call = await this.start(fields);
    return call ? [call, ...(await this.startAll(fields))] : [];
  }

  settle({ id, owner, limits }) {
    return this.send("settleCall", { id, owner, status: "completed", permit: limits && { name: "limited", limits } });
  }

  /** Runs up to that many calls, one after another, and answers with their tenants. */
  async serve(count: number): Promise<string[]> {
    const tenants = [];
    while (tenants.length < count) {
      const call = await this.start();
      if (!call) break;
      tenants.push(call.tenant);
      await this.settle(call);
    }
    return tenants;
  }

  async send(name: string, input, values = undefined) {
    const result = await this.#rig.run(name, input, values);
    await this.#apply(result);
    return result;
  }

  async #apply({ jobs = [], voidJobs = [], ended = [], wake = [] }): Promise<void> {
    this.jobs = this.jobs.filter((job) => !voidJobs.some(({ id }) => id === job.id));
    for (const job of jobs) {
      const queue = job.kind === "call" ? this.jobs : this.generationJobs;
      if (!queue.some(({ id, epoch }) => id === job.id && epoch === job.epoch))
        queue[job.first ? "unshift" : "push"](job);
    }
    for (const { call } of ended) if (call) this.ended.set(call.id, call);
    for (const id of wake) await this.send("reconcile", { id });
  }
}

export const times = (count: number, ...tenants: string[]) => Array.from({ length: count }, () => tenants).flat();
