import { createServer } from "node:http";
import { Worker } from "bullmq";
import { Redis } from "ioredis";

const connection = new Redis(process.env.REDIS_URL, { maxRetriesPerRequest: null });
await new Worker("tools", async ({ data }) => data.text, { connection, concurrency: 64 }).waitUntilReady();
createServer((_request, response) => response.end()).listen(Number(process.env.PORT), "127.0.0.1");
