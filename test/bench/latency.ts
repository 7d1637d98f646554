import { EventEmitter, once } from "node:events";
import { startHttpServer } from "../support/http-server.ts";
import { chatBody, checkedChat, drive, median, percentile, post, postJson } from "./load.ts";
import { Rig } from "./rig.ts";

const WARM_UP = 200;
const SAMPLES = 500;

/** From just before the cancel is sent to the tool's abort event, by the machine's monotonic clock. */
export function cancel() {
  return Rig.use(async (rig) => {
    const reports = new EventEmitter();
    const listener = await startHttpServer(({ query }) => {
      for (const [name, value] of query) reports.emit(name, value);
      return "";
    });
    const [api] = await Promise.all([rig.toolyard("api"), rig.toolyard("worker")]);
    const delays = [];
    for (let sample = 0; sample < WARM_UP + SAMPLES; sample++) {
      const [started, aborted] = [once(reports, "started"), once(reports, "aborted")];
      const { id } = await postJson(`${api.url}/v1/calls`, {
        name: "linger",
        arguments: { text: listener.url },
        background: true,
      });
      await started;
      const sentAt = process.hrtime.bigint();
      await postJson(`${api.url}/v1/calls/${id}/cancel`, {});
      delays.push(Number(BigInt((await aborted)[0]) - sentAt) / 1e6);
    }
    await listener.close();
    const [p50, p99] = [0.5, 0.99].map((share) => percentile(delays.slice(WARM_UP), share).toFixed(2));
    console.log(`Cancel request to the tool's abort: p50 ${p50} ms, p99 ${p99} ms, over ${SAMPLES} calls`);
  });
}

export function firstToken() {
  return Rig.use(async (rig) => {
    const [api] = await Promise.all([rig.toolyard("api"), rig.toolyard("worker")]);
    const timeToText = async (url) => {
      const sentAt = performance.now();
      const { body } = await post(`${url}/v1/chat/completions`, chatBody("hold", { stream: true }));
      let elapsed;
      for await (const chunk of body) {
        if (elapsed !== undefined || !String(chunk).includes('"first"')) continue;
        elapsed = performance.now() - sentAt;
        await fetch(`${rig.model.url}/release`);
      }
      if (elapsed === undefined) throw new Error("The stream had no text.");
      return elapsed;
    };
    await drive(() => checkedChat(api.url), { inFlight: 8, count: 1000 });
    const [direct, through] = [[], []];
    for (let sample = 0; sample < WARM_UP + SAMPLES; sample++) {
      direct.push(await timeToText(rig.model.url));
      through.push(await timeToText(api.url));
    }
    const [straight, ours] = [direct, through].map((times) => median(times.slice(WARM_UP)));
    console.log(
      `First streamed token: p50 ${ours.toFixed(2)} ms, ${(ours - straight).toFixed(2)} ms later than straight from the model`,
    );
  });
}
