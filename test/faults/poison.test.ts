import { expect, test } from "vitest";
import { callOf, quoteResults, startRig } from "./support/rig.ts";

const INNOCENTS = ["a", "b", "c", "d"];

test("a tool that kills its worker each time ends with crash_loop, and the calls beside it complete", async ({
  onTestFinished,
}) => {
  const rig = await startRig();
  onTestFinished(() => rig.stop());
  const { fleet, witness } = rig;
  let mostAtOnce = 0;
  witness.onVisit = (visit) => {
    mostAtOnce = Math.max(mostAtOnce, [...witness.open].filter(({ state }) => state === "open").length);
    setTimeout(visit.answer, 50);
  };
  const calls = INNOCENTS.map((key) => callOf("safe", witness.hold(key, 2)));
  calls.splice(2, 0, callOf("poison", witness.hold("poison", 2)));
  const id = await rig.startGeneration(rig.script("chat", { calls }, quoteResults));

  for (let death = 1; death <= 4; death++) {
    if (death <= 2) {
      await Promise.all(INNOCENTS.map((key) => witness.visit(key, death)));
      (await witness.visit("poison", death)).answer();
    }
    expect(await fleet.workers[death - 1].exited).toMatchObject({ signal: "SIGKILL" });
    await fleet.addWorker();
  }

  const generation = await rig.ended(id);
  expect(generation.status).toBe("completed");
  expect(generation.calls.map(({ status, error }) => error?.code ?? status)).toEqual([
    "completed",
    "completed",
    "crash_loop",
    "completed",
    "completed",
  ]);
  expect(witness.count("poison")).toBe(4);
  expect(mostAtOnce).toBe(1);
  expect(fleet.workers[4].endedAt).toBeUndefined();
}, 180_000);
