// Toolyard beside three baselines, in turn, on the same Redis settings and the same model.
import { checkedChat, drive, median, medianWithRange, WARM_UP_CHATS } from "./load.ts";
import { cpuMs, Rig } from "./rig.ts";

/** Each starts its processes, the one that serves chats first. */
const SYSTEMS = {
  Toolyard: (rig) => Promise.all([rig.toolyard("api"), rig.toolyard("worker")]),
  "stock BullMQ": (rig) => Promise.all([rig.server("bullmq-api"), rig.server("bullmq-worker")]),
  "AI SDK": (rig) => Promise.all([rig.server("ai-sdk")]),
  Fastify: (rig) => Promise.all([rig.server("fastify")]),
};

async function measure({ rig, processes }, seconds) {
  const chat = () => checkedChat(processes[0].url);
  const spent = async () => ({
    cpu: [...processes, rig.redis].map(({ pid }) => cpuMs(pid)),
    commands: (await rig.redisInfo()).total_commands_processed,
  });
  const before = await spent();
  const loaded = await drive(chat, { inFlight: 64, seconds });
  const after = await spent();
  const alone = await drive(chat, { inFlight: 1, seconds: seconds / 2 });
  const cpu = after.cpu.map((total, index) => (total - before.cpu[index]) / loaded.done);
  return {
    perSecond: loaded.perSecond,
    p50: median(alone.latencies),
    cpu: cpu.reduce((sum, each) => sum + each),
    redisCpu: cpu.at(-1),
    commands: (after.commands - before.commands) / loaded.done,
  };
}

/** Starts and warms each system on a rig of its own. All stay up, so that their runs can take turns. */
function withSystems([name, ...rest]: string[], use, started = {}) {
  if (!name) return use(started);
  return Rig.use(async (rig) => {
    console.error(`warming up ${name}`);
    const processes = await SYSTEMS[name](rig);
    await drive(() => checkedChat(processes[0].url), { inFlight: 64, count: WARM_UP_CHATS });
    return withSystems(rest, use, { ...started, [name]: { rig, processes } });
  });
}

export async function compare({ repeats, seconds }) {
  const runs = Object.fromEntries(Object.keys(SYSTEMS).map((name) => [name, []]));
  await withSystems(Object.keys(SYSTEMS), async (systems) => {
    for (let repeat = 1; repeat <= repeats; repeat++) {
      console.error(`run ${repeat} of ${repeats}`);
      for (const name of Object.keys(systems)) runs[name].push(await measure(systems[name], seconds));
    }
  });
  const all = (name, field) => runs[name].map((run) => run[field]);
  const ratio = (field, other) => `${(median(all("Toolyard", field)) / median(all(other, field))).toFixed(2)}×`;
  console.log(
    "| system | chats/s, 64 in flight | p50 ms, one at a time | CPU ms a chat | of that, Redis | Redis commands a chat |",
  );
  console.log("| --- | --- | --- | --- | --- | --- |");
  for (const name of Object.keys(SYSTEMS)) {
    const ranged = [
      medianWithRange(all(name, "perSecond"), 0),
      medianWithRange(all(name, "p50"), 2),
      medianWithRange(all(name, "cpu"), 2),
    ];
    const plain = [median(all(name, "redisCpu")).toFixed(2), median(all(name, "commands")).toFixed(0)];
    console.log(`| ${[name, ...ranged, ...plain].join(" | ")} |`);
  }
  for (const other of Object.keys(SYSTEMS).slice(1)) {
    console.log(
      `Toolyard against ${other}: ${ratio("perSecond", other)} the chats a second, ${ratio("p50", other)} the p50`,
    );
  }
}
