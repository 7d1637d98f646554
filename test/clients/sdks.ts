// The same five things, asked of each SDK as its own users would, with its default retries left on.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { ChatOpenAI } from "@langchain/openai";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { zodResponseFormat } from "openai/helpers/zod";
import { z } from "zod";

const model = "fake/m";
const prompt = "Go.";
const messages = [{ role: "user", content: prompt }];
const answerSchema = z.object({ answer: z.string() });
const ownTool = { name: "ask", description: "Asks the user.", schema: z.object({ question: z.string() }) };
const runOwnTool = ({ question }) => `asked ${question}`;

async function join(chunks, textOf) {
  let text = "";
  for await (const chunk of chunks) text += textOf(chunk) ?? "";
  return text;
}

function openai(baseURL) {
  const { completions } = new OpenAI({ baseURL, apiKey: "unused" }).chat;
  const { name, description, schema } = ownTool;
  const parameters = z.toJSONSchema(schema);
  const tools = [
    { type: "function", function: { name, description, parameters, parse: JSON.parse, function: runOwnTool } },
  ];
  return {
    chat: async () => (await completions.create({ model, messages })).choices[0].message.content,
    stream: async () =>
      join(await completions.create({ model, messages, stream: true }), (chunk) => chunk.choices[0]?.delta.content),
    withOwnTool: (stream) => completions.runTools({ model, messages, tools, stream }).finalContent(),
    structured: async () =>
      (await completions.parse({ model, messages, response_format: zodResponseFormat(answerSchema, "answer") }))
        .choices[0].message.parsed,
  };
}

function aiSdk(baseURL) {
  const request = {
    model: createOpenAICompatible({ name: "toolyard", baseURL, supportsStructuredOutputs: true })(model),
    prompt,
  };
  const tools = { ask: tool({ description: ownTool.description, inputSchema: ownTool.schema, execute: runOwnTool }) };
  const textOf = (part) => {
    if (part.type === "error") throw part.error;
    return part.type === "text-delta" ? part.text : "";
  };
  return {
    chat: async () => (await generateText(request)).text,
    stream: () => join(streamText({ ...request, onError: () => {} }).fullStream, textOf),
    withOwnTool: async (stream) =>
      (await (stream ? streamText : generateText)({ ...request, tools, stopWhen: stepCountIs(3) })).text,
    structured: async () =>
      (await generateText({ ...request, output: Output.object({ schema: answerSchema }) })).output,
  };
}

function langchain(baseURL) {
  const llm = new ChatOpenAI({ model, apiKey: "unused", configuration: { baseURL } });
  return {
    chat: async () => (await llm.invoke(prompt)).content,
    stream: async () => join(await llm.stream(prompt), (chunk) => chunk.content),
    async withOwnTool(stream) {
      const bound = llm.bindTools([ownTool]);
      const ask = async (history) => {
        if (!stream) return bound.invoke(history);
        let whole;
        for await (const chunk of await bound.stream(history)) whole = whole?.concat(chunk) ?? chunk;
        return whole;
      };
      const first = await ask(messages);
      const results = first.tool_calls.map(({ id, args }) => ({
        role: "tool",
        tool_call_id: id,
        content: runOwnTool(args),
      }));
      return (await ask([...messages, first, ...results])).content;
    },
    structured: () => llm.withStructuredOutput(answerSchema, { method: "jsonSchema" }).invoke(prompt),
  };
}

export const SDKS = { openai, "ai-sdk": aiSdk, langchain };
