import { z } from "zod";
import { DEFAULT_POOL } from "../domain/index.ts";
import { name } from "./fields.ts";
import { checkHttpTemplates } from "./http-tool-checks.ts";

export const BUILTIN_TOOLS = ["calc", "get_current_time", "fetch_url", "run_javascript", "web_search"] as const;
export const builtinSchema = z.array(z.enum(BUILTIN_TOOLS)).default(["calc", "get_current_time"]);

const HEADER_NAME = /^[!#$%&'*+.^_`|~\w-]+$/;
const TRANSPORT_HEADER = /^(connection|content-length|expect|keep-alive|transfer-encoding|upgrade)$/i;

const scalar = z.union([z.string(), z.number(), z.boolean()], "use text, and put quotes around a {{placeholder}}");

/** Secrets read from files often end in a line break, hence the trimming. */
const headerValue = z
  .string()
  .trim()
  .regex(/^[\t -~]*$/, "a header's value must be one line of ASCII");

const headersSchema = z.record(z.string(), scalar.transform(String).pipe(headerValue)).superRefine((headers, ctx) => {
  for (const header of Object.keys(headers)) {
    const refuse = (message: string): void => ctx.addIssue({ code: "custom", path: [header], message });
    if (!HEADER_NAME.test(header)) refuse("this is not a valid header name");
    if (TRANSPORT_HEADER.test(header)) refuse("the HTTP client sets this header itself: remove it");
  }
});

const searchFields = { allow_private: z.boolean().default(false), headers: headersSchema.default({}) };
const baseUrl = z.url({ protocol: /^https?$/, error: "use a URL that starts with http:// or https://" });

export const webSearchSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("searxng"), base_url: baseUrl, ...searchFields }),
  z.strictObject({
    type: z.literal("brave"),
    api_key: headerValue.min(1),
    base_url: baseUrl.default("https://api.search.brave.com"),
    ...searchFields,
  }),
]);

const responseSchema = z
  .strictObject({ mode: z.enum(["text", "json", "raw"]).default("text"), path: z.string().min(1).optional() })
  .refine(({ mode, path }) => path === undefined || mode === "json", {
    path: ["path"],
    error: "a path needs mode: json",
  });

const httpToolFields = z.strictObject({
  label: z.string().optional(),
  description: z.string().default(""),
  parameters: z
    .record(z.string(), z.unknown())
    .refine(({ type = "object" }) => type === "object", {
      path: ["type"],
      error: "arguments are an object: use type: object",
    })
    .default({ type: "object", properties: {} }),
  url: z.string().trim(),
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]))
    .default("GET"),
  query: z.record(z.string(), scalar.transform(String)).default({}),
  headers: headersSchema.default({}),
  body: z.unknown().optional(),
  response: responseSchema.prefault({}),
  pool: name.default(DEFAULT_POOL),
  allow_private: z.boolean().default(false),
  nested_calls: z.boolean().default(false),
});

export const httpToolSchema = httpToolFields.superRefine((tool, ctx) => {
  for (const fault of checkHttpTemplates(tool)) ctx.addIssue({ code: "custom", ...fault });
});

export type BuiltinName = (typeof BUILTIN_TOOLS)[number];
export type WebSearchConfig = z.output<typeof webSearchSchema>;
export type HttpToolConfig = z.output<typeof httpToolFields>;
