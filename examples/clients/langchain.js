import { randomUUID } from "node:crypto";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";

const settings = {
  model: process.env.MODEL ?? "demo",
  apiKey: process.env.TOOLYARD_API_KEY ?? "unused",
  configuration: { baseURL: `${process.env.TOOLYARD_URL ?? "http://127.0.0.1:8080"}/v1` },
};
const withMetadata = (metadata, more) => new ChatOpenAI({ ...settings, modelKwargs: { metadata }, ...more });
const prompt = '/calc {"expression":"1234*5678"}';

// Metadata and headers
const reply = await withMetadata({ tools: "builtin", max_rounds: "5" }).invoke(prompt, {
  options: { headers: { "Idempotency-Key": randomUUID(), "x-tool-context-locale": "nb" } },
});
console.log(reply.content);

// Call events
for await (const chunk of await withMetadata({ events: "true" }, { __includeRawResponse: true }).stream(prompt)) {
  const event = chunk.additional_kwargs.__raw_response?.toolyard;
  if (event) console.log(event.event, event.name);
}

// Remembering tool results: name the previous generation, and send only what is new
await withMetadata({ previous_generation_id: reply.id }).invoke("And again?");

// Structured output, which needs a real model
if (settings.model !== "demo") {
  const schema = z.object({ product: z.number() });
  const output = await new ChatOpenAI(settings).withStructuredOutput(schema, { method: "jsonSchema" }).invoke(prompt);
  console.log(output.product);
}
