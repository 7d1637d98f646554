import { z } from "zod";
import { count, milliseconds, stringMap } from "./fields.ts";

const baseUrl = z
  .url({ protocol: /^https?$/, error: "use an http:// or https:// URL", abort: true })
  .refine((url) => !/^https?:\/\/[^/?#]*@/i.test(url), "put credentials in api_key or headers, not in the URL");
// A key read from a file or a Kubernetes secret often ends in a line break.
const headerValue = z
  .string()
  .trim()
  .regex(/^[\t\x20-\x7e]*$/, "use printable ASCII on one line");
const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "this is not a header name");

const remote = {
  api_key: headerValue.optional(),
  headers: z.record(headerName, headerValue).default({}),
  query: stringMap.default({}),
  retries: z.int().min(0).max(10).default(2),
  first_byte_timeout_ms: milliseconds.default(180_000),
  idle_timeout_ms: milliseconds.default(120_000),
  max_reply_bytes: count.default(64 * 1024 * 1024),
  /** Request fields that apply where the client sent none of that name. */
  default_parameters: z.record(z.string(), z.unknown()).default({}),
  /** Request fields that this provider is never sent. */
  omit_parameters: z.array(z.string()).default([]),
};

/** Where OpenAI-compatible servers disagree. A profile is a set of these; each one given here wins over it. */
const dialectSchema = z.object({
  api_key_header: headerName,
  call_ids: z.enum(["any", "nine_alphanumerics"]),
  developer_role: z.boolean(),
  max_tokens_field: z.enum(["as_sent", "max_tokens", "max_completion_tokens"]),
  null_content: z.boolean(),
  reasoning_replay: z.enum(["own", "always", "never"]),
  require_end_marker: z.boolean(),
  schema_dialect: z.enum(["openai", "anthropic", "gemini"]),
  stream_usage: z.boolean(),
});

const openAiSchema = z.strictObject({
  type: z.literal("openai"),
  base_url: baseUrl.default("https://api.openai.com/v1"),
  ...remote,
  /** By default, the one that the host of `base_url` implies. */
  profile: z.enum(["generic", "openai", "azure", "gemini", "mistral", "deepseek"]).optional(),
  ...dialectSchema.partial().shape,
});

const anthropicSchema = z.strictObject({
  type: z.literal("anthropic"),
  base_url: baseUrl.default("https://api.anthropic.com"),
  ...remote,
  /** Anthropic demands a limit: this one applies where the request has none. */
  max_tokens: count.default(8192),
});

const demoSchema = z.strictObject({ type: z.literal("demo") });

export const providerSchema = z.discriminatedUnion("type", [openAiSchema, anthropicSchema, demoSchema]);
export const modelSchema = z.strictObject({
  routes: z.array(z.string().min(1)).min(1),
  tools: z.boolean().default(true),
});

export type ProviderConfig = z.output<typeof providerSchema>;
export type OpenAiConfig = z.output<typeof openAiSchema>;
export type AnthropicConfig = z.output<typeof anthropicSchema>;
export type RemoteProviderConfig = OpenAiConfig | AnthropicConfig;
export type OpenAiDialect = z.output<typeof dialectSchema>;
