// Toolyard's tools in the benchmark.
import { setTimeout as sleep } from "node:timers/promises";

const parameters = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };

export default function (yard) {
  yard.tool({ name: "echo", description: "Answers with its text.", parameters }, ({ text }) => text);
  yard.tool({ name: "wait", description: "Waits for that many ms.", parameters }, ({ text }) => sleep(+text, text));
  yard.tool(
    { name: "linger", description: "Tells a URL when it starts, and when it is aborted.", parameters },
    async ({ text: url }, { signal, callId }) => {
      const aborted = new Promise((resolve) =>
        signal.addEventListener("abort", () => resolve(process.hrtime.bigint())),
      );
      await fetch(`${url}?started=${callId}`);
      await fetch(`${url}?aborted=${await aborted}`);
    },
  );
}
