import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, stepCountIs, tool } from "ai";
import { ECHO, serveChats } from "./loop.js";

const provider = createOpenAICompatible({ name: "bench", baseURL: `${process.env.MODEL_URL}/v1` });
const echo = tool({
  description: ECHO.description,
  inputSchema: jsonSchema(ECHO.parameters),
  execute: ({ text }) => text,
});

await serveChats(async ({ model, messages }) => {
  const { text } = await generateText({ model: provider(model), messages, tools: { echo }, stopWhen: stepCountIs(5) });
  return { choices: [{ message: { role: "assistant", content: text } }] };
});
