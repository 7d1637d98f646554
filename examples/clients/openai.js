import { randomUUID } from "node:crypto";
import OpenAI from "openai";

const client = new OpenAI({
  baseURL: `${process.env.TOOLYARD_URL ?? "http://127.0.0.1:8080"}/v1`,
  apiKey: process.env.TOOLYARD_API_KEY ?? "unused",
});
const model = process.env.MODEL ?? "demo";
const messages = [{ role: "user", content: '/calc {"expression":"1234*5678"}' }];

// Metadata and headers
const completion = await client.chat.completions.create(
  { model, messages, metadata: { tools: "builtin", max_rounds: "5" } },
  { headers: { "Idempotency-Key": randomUUID(), "x-tool-context-locale": "nb" } },
);
console.log(completion.choices[0].message.content);

// Call events
const stream = await client.chat.completions.create({ model, messages, stream: true, metadata: { events: "true" } });
for await (const chunk of stream) {
  if (chunk.toolyard) console.log(chunk.toolyard.event, chunk.toolyard.name);
}

// Remembering tool results: keep the whole message, which holds `tool_history`
const next = [...messages, completion.choices[0].message, { role: "user", content: "And again?" }];
await client.chat.completions.create({ model, messages: next });

// Structured output, which needs a real model
if (model !== "demo") {
  const schema = { type: "object", properties: { product: { type: "number" } }, required: ["product"] };
  const response_format = { type: "json_schema", json_schema: { name: "answer", schema } };
  const { choices } = await client.chat.completions.parse({ model, messages, response_format });
  console.log(choices[0].message.parsed.product);
}
