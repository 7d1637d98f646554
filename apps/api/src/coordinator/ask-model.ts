import {
  clientCallId,
  generationOfClientCall,
  type Message,
  randomText,
  type Step,
  type ToolCall,
  ToolyardError,
  type TraceContext,
} from "@toolyard/core/domain";
import type { ClaimedGeneration } from "@toolyard/core/lifecycle";
import { TracedSpan } from "@toolyard/core/telemetry";
import type { Models, OfferedTool, RoutedReply } from "../providers/index.ts";
import type { Narrator } from "./narrator.ts";
import { parametersOfRound, refusalOfRound } from "./rules.ts";

export interface AskOptions {
  models: Models;
  messages: Message[];
  tools: OfferedTool[];
  narrator: Narrator;
  trace: TraceContext;
}

/** Makes one model request, and gives its reply as a step that is ready to be saved. */
export async function askModel(generation: ClaimedGeneration, options: AskOptions): Promise<Step> {
  const { models, messages, tools, narrator, trace } = options;
  const { signal, deadline } = generation.ownership;
  const { model } = generation.info;
  const round = generation.steps.length + 1;
  const request = { messages, tools, parameters: parametersOfRound(round, generation.request) };
  const attributes = { "gen_ai.operation.name": "chat", "gen_ai.request.model": model };
  const span = new TracedSpan(`chat ${model}`, { parent: trace, kind: "CLIENT", attributes });
  const startedAt = Date.now();
  try {
    const reply = await models.resolve(model).ask(request, { sink: narrator.beginReply(round), signal, deadline });
    span.set({
      "gen_ai.provider.name": reply.provider,
      "gen_ai.response.model": reply.model,
      "gen_ai.response.finish_reasons": [reply.finishReason],
      "gen_ai.usage.input_tokens": reply.usage.prompt_tokens,
      "gen_ai.usage.output_tokens": reply.usage.completion_tokens,
    });
    span.end();
    return { ...reply, message: withOwnIds(reply, generation, messages), startedAt, finishedAt: Date.now() };
  } catch (error) {
    span.end(error instanceof ToolyardError ? error.code : "aborted");
    throw error;
  }
}

/**
 * A call for the client gets an id that leads back to this generation. Ours keep the provider's, unless the chat has
 * used it already or it looks like one of those.
 */
function withOwnIds(
  reply: RoutedReply,
  { id, request, steps }: ClaimedGeneration,
  earlier: Message[],
): Step["message"] {
  const { tool_calls: toolCalls, ...rest } = reply.message;
  if (!toolCalls?.length) return rest;
  const refused = refusalOfRound(reply, steps.length + 1, request) !== undefined;
  const clientNames = new Set(refused ? [] : request.clientTools.map((tool) => tool.function.name));
  const used = new Set(earlier.flatMap((message) => (message.role === "tool" ? message.tool_call_id : [])));
  const idOf = (toolCall: ToolCall, position: number): string => {
    if (clientNames.has(toolCall.function.name)) return clientCallId(id, position);
    return used.has(toolCall.id) || generationOfClientCall(toolCall.id) ? randomText(9) : toolCall.id;
  };
  return {
    ...rest,
    tool_calls: toolCalls.map((toolCall, position) => ({ ...toolCall, id: idOf(toolCall, position) })),
  };
}
