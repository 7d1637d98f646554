import { isJsonObject, type JsonObject, type Usage } from "@toolyard/core/domain";
import type { ReplyReader } from "../body-decoder.ts";
import { looksCutOff, parseObject } from "../call-arguments.ts";
import { failureOfFrame, interrupted, ProviderFailure } from "../failure.ts";
import type { ModelReply, ReplySink } from "../provider.ts";
import { CallAssembler } from "./call-assembler.ts";
import { gatherFields, REASONING_TEXT_FIELDS } from "./extra-fields.ts";

const KNOWN_FIELDS = new Set(["role", "content", "tool_calls", "index"]);

const TRUNCATED = /length|max_.*tokens|token_limit|context_window/i;
const FILTERED = /filter|safety|recitation|blocklist|prohibited|spii|sensitive|refusal|guardrail/i;
const FAILED = /error|fail|abort|cancel|time_?out|insufficient|malformed|overload/i;

export interface ChunkReaderOptions {
  provider: string;
  tokenLimit: unknown;
  requireEndMarker: boolean;
}

/** Builds a reply from Chat Completions chunks. */
export class ChunkReader implements ReplyReader {
  private readonly sink: ReplySink;
  private readonly options: ChunkReaderOptions;
  private readonly calls = new CallAssembler();
  private text = "";
  private reasoning = "";
  /** The reasoning that came as parts of `content`. */
  private thinking = "";
  private fields: JsonObject | undefined;
  private logprobs: JsonObject | undefined;
  private usage: JsonObject = {};
  private reason = "";
  private sawChoice = false;

  constructor(sink: ReplySink, options: ChunkReaderOptions) {
    this.sink = sink;
    this.options = options;
  }

  get stopped(): boolean {
    return this.reason !== "";
  }

  event(chunk: JsonObject): boolean {
    if (isJsonObject(chunk.usage)) this.usage = chunk.usage;
    const choice: unknown = Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
    if (!isJsonObject(choice)) return false;
    if (choice.error) throw failureOfFrame(choice);
    // Some servers end with a `message` that repeats all their deltas.
    const delta = choice.delta ?? (this.sawChoice ? undefined : choice.message);
    this.sawChoice = true;
    if (isJsonObject(delta)) this.readDelta(delta);
    if (isJsonObject(choice.logprobs)) this.logprobs = gatherFields(this.logprobs, choice.logprobs);
    if (isJsonObject(choice.usage)) this.usage = choice.usage;
    if (typeof choice.finish_reason === "string") this.readReason(choice.finish_reason);
    return false;
  }

  whole(body: JsonObject): void {
    const choice: unknown = Array.isArray(body.choices) ? body.choices[0] : undefined;
    if (!isJsonObject(choice) || !isJsonObject(choice.message)) {
      throw new ProviderFailure("unusable", "answered with JSON that is not a chat completion; check its base_url");
    }
    const { message } = choice;
    if (Array.isArray(message.tool_calls)) {
      message.tool_calls = message.tool_calls.filter(isJsonObject).map((call, index) => ({ ...call, index }));
    }
    this.event({ usage: body.usage, choices: [{ ...choice, delta: message }] });
    this.reason ||= "stop";
  }

  finish(marked: boolean): ModelReply {
    const { calls, fields: callFields } = this.calls.finish();
    if (!this.stopped) {
      const mayEnd = this.sawChoice && (marked || !this.options.requireEndMarker);
      if (!mayEnd || !calls.every((call) => parseObject(call.function.arguments))) throw interrupted();
    }
    const { refusal, annotations, ...fields } = this.fields ?? {};
    const message: ModelReply["message"] = { role: "assistant", content: this.text || null };
    if (calls.length > 0) message.tool_calls = calls;
    if (refusal) message.refusal = refusal;
    if (Array.isArray(annotations) && annotations.length > 0) message.annotations = annotations;
    if (callFields || this.thinking || Object.keys(fields).length > 0) {
      const { provider } = this.options;
      message.provider_fields = { provider, message: fields, calls: callFields, thinking: this.thinking || undefined };
    }

    const usage = usageOf(this.usage);
    const cutOff = TRUNCATED.test(this.reason) || looksCutOff(calls, usage.completion_tokens, this.options.tokenLimit);
    const natural = calls.length > 0 ? "tool_calls" : "stop";
    return {
      message,
      finishReason: FILTERED.test(this.reason) ? "content_filter" : cutOff ? "length" : natural,
      reasoning: this.reasoning || undefined,
      usage,
      choiceFields: this.logprobs && { logprobs: { content: null, refusal: null, ...this.logprobs } },
    };
  }

  private readDelta(delta: JsonObject): void {
    for (const name of REASONING_TEXT_FIELDS) if (this.addReasoning(delta[name])) break;
    if (Array.isArray(delta.content)) delta.content.filter(isJsonObject).forEach(this.readPart, this);
    else this.addText(delta.content);
    if (Array.isArray(delta.tool_calls))
      for (const call of delta.tool_calls) if (isJsonObject(call)) this.calls.add(call);
    this.fields = gatherFields(this.fields, delta, KNOWN_FIELDS);
  }

  private readPart(part: JsonObject): void {
    if (part.type === "text") this.addText(part.text);
    if (part.type !== "thinking") return;
    const texts = Array.isArray(part.thinking)
      ? part.thinking.filter(isJsonObject).map(({ text }) => text)
      : [part.thinking];
    for (const text of texts) if (this.addReasoning(text)) this.thinking += text;
  }

  private readReason(reason: string): void {
    if (FAILED.test(reason)) throw new ProviderFailure("transient", `gave up mid-reply (finish_reason "${reason}")`);
    // A closing "stop" must not hide an earlier cut.
    if (reason && !TRUNCATED.test(this.reason) && !FILTERED.test(this.reason)) this.reason = reason;
  }

  private addText(text: unknown): void {
    if (typeof text !== "string" || !text) return;
    this.text += text;
    this.sink.text(text);
  }

  private addReasoning(text: unknown): boolean {
    if (typeof text !== "string" || !text) return false;
    this.reasoning += text;
    this.sink.reasoning(text);
    return true;
  }
}

function usageOf(usage: JsonObject): Usage {
  const prompt = Number(usage.prompt_tokens) || 0;
  const completion = Number(usage.completion_tokens) || 0;
  const total = Number(usage.total_tokens) || prompt + completion;
  return { ...usage, prompt_tokens: prompt, completion_tokens: completion, total_tokens: total };
}
