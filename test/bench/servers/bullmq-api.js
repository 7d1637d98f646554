// Stock BullMQ, as its guide has it: `addBulk`, then `waitUntilFinished`. Nothing survives the loss of this process.
import { Queue, QueueEvents } from "bullmq";
import { Redis } from "ioredis";
import { handWrittenLoop, serveChats } from "./loop.js";

const connection = new Redis(process.env.REDIS_URL, { maxRetriesPerRequest: null });
// A job that is removed at once can be gone before its waiter looks, so the last ones are kept.
const queue = new Queue("tools", { connection, defaultJobOptions: { removeOnComplete: 1000, removeOnFail: 1000 } });
const events = new QueueEvents("tools", { connection }).setMaxListeners(0);
queue.setMaxListeners(0);
await events.waitUntilReady();

await serveChats(
  handWrittenLoop(async (calls) =>
    Promise.all((await queue.addBulk(calls)).map((job) => job.waitUntilFinished(events, 60_000))),
  ),
);
