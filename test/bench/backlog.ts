import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/until.ts";
import { post } from "./load.ts";
import { each, SLOTS, tenantNames, withTenants } from "./tenants.ts";

const LONG_RUN_MS = 3_000_000;
/** Over the default lease, within which the sweep looks at each new root once, and a generation's job is removed. */
const SETTLE_MS = 12_000;
const CALLS_OF_CHAT = 10;

const chatOf = (tool: string, number: number) => ({
  model: "demo",
  messages: [{ role: "user", content: `/${tool} {"ms":${LONG_RUN_MS + number}}\n`.repeat(CALLS_OF_CHAT) }],
});

/** Each way to queue calls, with how many one request queues. */
const SENDERS = {
  "direct calls": { calls: 1, send: ({ call }, tenant, tool) => call(tenant, tool, LONG_RUN_MS, { background: true }) },
  "calls of background chats": {
    calls: CALLS_OF_CHAT,
    send: ({ send }, tenant, tool, number) => send(tenant, "/v1/generations", chatOf(tool, number)),
  },
  "calls of streamed chats": {
    calls: CALLS_OF_CHAT,
    async send({ url }, tenant, tool, number) {
      const { body } = await post(`${url}/v1/chat/completions`, { ...chatOf(tool, number), stream: true }, tenant);
      body.on("error", () => {}).resume();
    },
  },
};

const BACKLOGS = [
  { sender: "direct calls", tool: "work", tenants: 1 },
  { sender: "direct calls", tool: "work", tenants: 1000 },
  { sender: "direct calls", tool: "limited", tenants: 1 },
  { sender: "calls of background chats", tool: "work", tenants: 1 },
  { sender: "calls of background chats", tool: "limited", tenants: 1 },
  { sender: "calls of streamed chats", tool: "work", tenants: 1 },
];

/** What calls cost Redis while they only wait, behind a few that run for longer than the measurement. */
export async function backlog({ calls = 100_000, seconds = 30 }) {
  for (const { sender, tool, tenants: count } of BACKLOGS) {
    const names = tenantNames(count);
    const tenants = Object.fromEntries(names.map((tenant) => [tenant, {}]));
    const sections = {
      tools: { limited: { concurrency: 1 } },
      api: { concurrency: calls / CALLS_OF_CHAT },
      limits: { generation_timeout_ms: LONG_RUN_MS },
    };
    await withTenants({ tenants, ...sections }, async (fleet) => {
      const { rig, get } = fleet;
      const requests = Array.from({ length: calls / SENDERS[sender].calls }, (_, number) => number);
      await each(requests, (number) => SENDERS[sender].send(fleet, names[number % count], tool, number), 256);
      const pool = async () => (await get("/v1/queues?history=false")).data[0];
      const isQueued = ({ waiting, throttled }) =>
        tool === "limited" ? throttled === calls - 1 : waiting === calls - SLOTS;
      await until(async () => isQueued(await pool()), { timeoutMs: 600_000 });
      await sleep(SETTLE_MS);
      const share = await rig.redisCorePercent(seconds);
      const megabytes = (await rig.redisInfo()).used_memory / 2 ** 20;
      const what = `${calls} ${sender} of ${count} tenants, waiting for ${tool === "limited" ? "a permit" : "slots"}`;
      console.log(`${what}: Redis ${share.toFixed(2)}% of a core, ${megabytes.toFixed(0)} MB`);
    });
  }
}
