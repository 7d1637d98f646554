import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { chatBody, drive, medianWithRange, post, postJson } from "./load.ts";
import { cpuMs, Rig, residentMb } from "./rig.ts";

const HELD = 5000;
/** A worker's default concurrency. */
const SLOTS = 64;

/** Milliseconds that the machine's cores have spent at work, and in all. */
function machineMs() {
  const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
  const cores = cpus().map(({ times }) => times);
  const total = sum(cores.flatMap(Object.values));
  return { total, busy: total - sum(cores.map(({ idle }) => idle)) };
}

/** The shorter wait makes more calls a second, and so can measure a small machine's CPU and not the workers. */
export async function workers() {
  for (const waitMs of [500, 2000]) await workersOnWait(waitMs);
}

/** Calls of a tool that waits, with enough in flight to fill four workers. */
function workersOnWait(waitMs: number) {
  return Rig.use(async (rig) => {
    const [api] = await Promise.all([rig.toolyard("api"), rig.toolyard("worker")]);
    const call = async () => {
      const record = await postJson(`${api.url}/v1/calls`, { name: "wait", arguments: { text: String(waitMs) } });
      if (record.status !== "completed") throw new Error(`A call failed: ${JSON.stringify(record)}`);
    };
    const rate = async (workerCount: number) => {
      const slots = workerCount * SLOTS;
      await drive(call, { inFlight: 2 * slots, count: 2 * slots });
      const before = machineMs();
      const { perSecond } = await drive(call, { inFlight: 2 * slots, count: (slots * 12_000) / waitMs });
      const after = machineMs();
      return { perSecond, busy: (100 * (after.busy - before.busy)) / (after.total - before.total) };
    };
    const one = await rate(1);
    await Promise.all([1, 2, 3].map(() => rig.toolyard("worker")));
    const four = await rate(4);
    console.log(
      `Four workers against one, on a wait of ${waitMs} ms: ${four.perSecond.toFixed(0)} and ${one.perSecond.toFixed(0)} calls/s, ${(four.perSecond / one.perSecond).toFixed(2)}×, with the machine ${four.busy.toFixed(0)}% busy`,
    );
  });
}

export function held() {
  return Rig.use(async (rig) => {
    const [api] = await Promise.all([rig.toolyard("api"), rig.toolyard("worker")]);
    const endings = [];
    const open = () =>
      new Promise((resolve, reject) => {
        const read = async () => {
          let text = "";
          for await (const chunk of (await post(`${api.url}/v1/chat/completions`, chatBody("hold", { stream: true })))
            .body) {
            text += chunk;
            if (text.includes('"first"')) resolve(undefined);
          }
          reject(new Error(`A stream ended early: ${text}`));
          return text.includes('" last"') && text.endsWith("data: [DONE]\n\n");
        };
        endings.push(read().catch(reject));
      });
    await drive(open, { inFlight: 100, count: HELD });
    const before = cpuMs(api.pid);
    await sleep(20_000);
    const share = (cpuMs(api.pid) - before) / 200;
    await fetch(`${rig.model.url}/release`);
    const finished = (await Promise.all(endings)).filter(Boolean).length;
    const peak = residentMb(api.pid, "VmHWM").toFixed(0);
    console.log(
      `${HELD} generations held mid-stream for 20 s: API peak ${peak} MB, ${share.toFixed(0)}% of a core while held, ${finished} finished`,
    );
  });
}

export async function idle() {
  const readyMs = [];
  for (let start = 0; start < 5; start++)
    readyMs.push(await Rig.use(async (rig) => (await rig.toolyard("worker")).readyMs));
  const share = await Rig.use(async (rig) => {
    const { pid } = await rig.toolyard("worker");
    await sleep(15_000);
    const before = cpuMs(pid);
    await sleep(30_000);
    return (cpuMs(pid) - before) / 300;
  });
  console.log(
    `A worker with one pool: ready in ${medianWithRange(readyMs, 0)} ms, ${share.toFixed(2)}% of a core when idle`,
  );
}
