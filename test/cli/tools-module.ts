/** A module with the tools that the command's tests call. Each logs that it was entered, so tests can wait for that. */
export const TOOLS_MODULE = `
import { setTimeout as sleep } from "node:timers/promises";
export default (yard) => {
  yard.tool({ name: "pid" }, () => String(process.pid));
  yard.tool({ name: "refund" }, ({ order }) => "refunded " + order);
  yard.tool({ name: "nap" }, async ({ ms }, ctx) => {
    ctx.log.info("napping");
    await sleep(ms, undefined, { signal: ctx.signal });
    return "rested";
  });
  const noise = "\\u001b]0;title\\u0007\\u009b2J\\u202e";
  yard.tool({ name: "noisy", label: "Noisy" + noise, description: noise }, async (_, ctx) => {
    ctx.progress("half" + noise);
    await sleep(50);
    return "done" + noise;
  });
};
`;
