import { randomUUID } from "node:crypto";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, Output, streamText } from "ai";
import { z } from "zod";

const toolyard = createOpenAICompatible({
  name: "toolyard",
  baseURL: `${process.env.TOOLYARD_URL ?? "http://127.0.0.1:8080"}/v1`,
  apiKey: process.env.TOOLYARD_API_KEY,
  supportsStructuredOutputs: true,
  includeUsage: true,
});
const model = toolyard(process.env.MODEL ?? "demo");
const prompt = '/calc {"expression":"1234*5678"}';

// Metadata and headers
const result = await generateText({
  model,
  prompt,
  providerOptions: { toolyard: { metadata: { tools: "builtin", max_rounds: "5" } } },
  headers: { "Idempotency-Key": randomUUID(), "x-tool-context-locale": "nb" },
});
console.log(result.text);

// Call events
const { fullStream } = streamText({
  model,
  prompt,
  providerOptions: { toolyard: { metadata: { events: "true" } } },
  includeRawChunks: true,
});
for await (const part of fullStream) {
  const event = part.type === "raw" && part.rawValue.toolyard;
  if (event) console.log(event.event, event.name);
}

// Remembering tool results: name the previous generation, and send only what is new
await generateText({
  model,
  prompt: "And again?",
  providerOptions: { toolyard: { metadata: { previous_generation_id: result.response.id } } },
});

// Structured output, which needs a real model
if (model.modelId !== "demo") {
  const schema = z.object({ product: z.number() });
  const { output } = await generateText({ model, prompt, output: Output.object({ schema }) });
  console.log(output.product);
}
