import { isJsonObject, type JsonObject } from "@toolyard/core/domain";
import type { Dialect } from "./dialect.ts";

/** The request's body, but for `model` and `messages`. Fields that we do not know pass unchanged. */
export function writeParameters(parameters: JsonObject, tools: JsonObject[], dialect: Dialect): JsonObject {
  const { tool_choice, parallel_tool_calls, stream_options, ...rest } = parameters;
  const body = dialect.profile === "mistral" ? forMistral(rest) : rest;
  body.stream = true;
  if (dialect.stream_usage) {
    body.stream_options = { ...(isJsonObject(stream_options) ? stream_options : {}), include_usage: true };
  }
  if (tools.length > 0) Object.assign(body, { tools, tool_choice, parallel_tool_calls });
  if (dialect.max_tokens_field !== "as_sent") {
    const limit = body.max_completion_tokens ?? body.max_tokens ?? undefined;
    Object.assign(body, { max_tokens: undefined, max_completion_tokens: undefined, [dialect.max_tokens_field]: limit });
  }
  return body;
}

/** Mistral answers 422 to any field that it does not know, OpenAI's bookkeeping included. */
function forMistral({ seed, user, store, safety_identifier, ...rest }: JsonObject): JsonObject {
  return { random_seed: seed ?? undefined, ...rest };
}
