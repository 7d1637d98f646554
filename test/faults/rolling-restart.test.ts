import { expect, test } from "vitest";
import { Workload } from "../drill/workload.ts";
import { ENDLESS_LEASE_MS, startRig } from "./support/rig.ts";

test("a rolling restart under streamed chats and nested calls fails, interrupts and cuts nothing", async ({
  onTestFinished,
}) => {
  const rig = await startRig({ apis: 0, workers: 0, limits: { lease_ms: ENDLESS_LEASE_MS } });
  onTestFinished(() => rig.stop());
  const workload = new Workload(rig, 1);
  const roles = ["api", "worker"] as const;
  await Promise.all(roles.map((role) => workload.add(role)));
  let restarting = true;
  const running = workload.run(8, () => restarting);

  async function restart(role: (typeof roles)[number]) {
    const [leaving] = workload.serving(role);
    await workload.add(role);
    await rig.fleet.until(() => workload.chatsOn(leaving).size > 0, { intervalMs: 2 });
    expect(await leaving.stop()).toEqual({ code: 0, signal: null });
  }
  try {
    await Promise.all(roles.map(restart));
    const { completed } = workload.tally;
    await rig.fleet.until(() => workload.tally.completed > completed + 16);
  } finally {
    restarting = false;
  }

  const tally = await running;
  expect(tally).toMatchObject({ lost: [], resent: 0, interrupted: 0, ranTwice: 0, outOfOrder: 0 });
  expect(rig.model.requests).toHaveLength(2 * tally.completed);
}, 180_000);
