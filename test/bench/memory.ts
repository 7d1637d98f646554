import { setTimeout as sleep } from "node:timers/promises";
import { chatBody, checkedChat, drive, postJson } from "./load.ts";
import { Rig, residentMb } from "./rig.ts";

const CHATS = 5000;

export function chatSize() {
  return Rig.use(async (rig) => {
    const [api] = await Promise.all([rig.toolyard("api"), rig.toolyard("worker")]);
    const usedAfter = async (count) => {
      await drive(() => checkedChat(api.url), { inFlight: 16, count });
      await sleep(3000);
      return (await rig.redisInfo()).used_memory;
    };
    const before = await usedAfter(500);
    const bytes = ((await usedAfter(CHATS)) - before) / CHATS;
    console.log(`Redis memory for one finished chat: ${(bytes / 1024).toFixed(1)} KB, over ${CHATS} chats`);
  });
}

/** Cuts MONITOR's record of a chat of 201 rounds at each saved reply, and compares the rounds at its two ends. */
export function rounds() {
  return Rig.use(async (rig) => {
    const [api] = await Promise.all([rig.toolyard("api"), rig.toolyard("worker")]);
    const chat = (count) =>
      postJson(`${api.url}/v1/chat/completions`, chatBody(`rounds ${count}`, { metadata: { max_rounds: "500" } }));
    await chat(3);
    const costs = [];
    const monitor = await rig.redis.client.monitor();
    monitor.on("monitor", (_time, args, source) => {
      const savesReply = source === "lua" && args[0] === "HSET" && args.some((arg) => arg.startsWith("step:"));
      if (savesReply) costs.push({ commands: 0, bytes: 0 });
      // The sweep and the heartbeats go by the clock, and belong to no round.
      if (costs.length === 0 || !args.some((arg) => /root:|events:|queue:calls|call_/.test(arg))) return;
      costs.at(-1).commands++;
      costs.at(-1).bytes += args.join("").length;
    });
    const answer = await chat(201);
    await sleep(500);
    monitor.disconnect();
    if (answer.choices?.[0].message.content !== "done") throw new Error(`Wrong answer: ${JSON.stringify(answer)}`);
    const [early, late] = [costs[1], costs[199]];
    const both = (field) =>
      `${late[field]} against ${early[field]} ${field} (${(late[field] / early[field]).toFixed(2)}×)`;
    console.log(`Round 200 against round 2: ${both("commands")}, ${both("bytes")}`);
  });
}

export function soak({ minutes }) {
  return Rig.use(async (rig) => {
    const config = { limits: { retention_ms: 30_000 } };
    const [api, worker] = await Promise.all([rig.toolyard("api", config), rig.toolyard("worker", config)]);
    console.log("| minute | chats/s | API MB | worker MB | Redis MB |\n| --- | --- | --- | --- | --- |");
    for (let minute = 1; minute <= minutes; minute++) {
      const { perSecond } = await drive(() => checkedChat(api.url), { inFlight: 64, seconds: 60 });
      const figures = [
        perSecond,
        residentMb(api.pid),
        residentMb(worker.pid),
        (await rig.redisInfo()).used_memory / 2 ** 20,
      ];
      console.log(`| ${minute} | ${figures.map((figure) => figure.toFixed(0)).join(" | ")} |`);
    }
  });
}
