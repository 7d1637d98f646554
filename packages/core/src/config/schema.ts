import { z } from "zod";
import { TOOL_NAME } from "../domain/index.ts";
import { extensionSchema, moduleSchema } from "./code-sources.ts";
import { egressSchema } from "./egress.ts";
import { count, milliseconds, name } from "./fields.ts";
import { builtinSchema, httpToolSchema, webSearchSchema } from "./http-tools.ts";
import { mcpServerSchema } from "./mcp-servers.ts";
import { modelSchema, providerSchema } from "./providers.ts";

const MIB = 1024 * 1024;

const redisSchema = z.strictObject({
  url: z.string().optional(),
  prefix: name.default("toolyard"),
  tls: z.strictObject({ ca_file: z.string().optional() }).optional(),
  /** With these, `url` gives only the credentials and database, and `master_name` the primary to ask for. */
  sentinels: z.array(z.strictObject({ host: z.string(), port: count.default(26379) })).min(1).optional(),
  master_name: z.string().default("mymaster"),
  sentinel_password: z.string().optional(),
  cluster: z.boolean().default(false),
});

const toolSettingsSchema = z.strictObject({
  label: z.string().optional(),
  replay: z.enum(["safe", "never"]).optional(),
  retries: z.int().min(0).max(20).optional(),
  approval: z.enum(["required", "none"]).optional(),
  interactive: z.boolean().optional(),
  timeout_ms: milliseconds.optional(),
  max_result_bytes: count.optional(),
  concurrency: count.optional(),
  rate_limit: z.strictObject({ max: count, per_ms: milliseconds }).optional(),
});

const keySchema = z.strictObject({
  name,
  key: z.string().min(1),
  role: z.enum(["admin", "viewer"]).optional(),
  tools: z.array(z.string()).optional(),
  models: z.array(z.string()).optional(),
  max_active: count.optional(),
});

const artifactsSchema = z.strictObject({
  retention_ms: count.default(86_400_000),
  s3: z
    .strictObject({
      endpoint: z.url(),
      region: z.string().default("us-east-1"),
      bucket: z.string(),
      access_key: z.string(),
      secret_key: z.string(),
    })
    .optional(),
});

const limitsSchema = z.strictObject({
  generation_timeout_ms: milliseconds.default(540_000),
  call_timeout_ms: milliseconds.default(60_000),
  approval_timeout_ms: milliseconds.default(300_000),
  max_rounds: count.max(500).default(25),
  max_parallel_calls: count.default(16),
  max_calls: count.default(2000),
  lease_ms: milliseconds.min(100).default(10_000),
  drain_ms: z.int().min(0).default(65_000),
  max_request_bytes: count.default(32 * MIB),
  max_arguments_bytes: count.default(MIB),
  max_result_bytes: count.default(256 * 1024),
  max_artifact_bytes: count.default(20 * MIB),
  max_json_depth: count.max(900).default(128),
  max_active: count.default(10_000),
  retention_ms: count.default(3_600_000),
  max_generation_bytes: count.default(64 * MIB),
});

export const configSchema = z.strictObject({
  redis: redisSchema.prefault({}),
  providers: z.record(name, providerSchema).default({}),
  models: z.record(z.string(), modelSchema).default({}),
  builtin: builtinSchema,
  web_search: webSearchSchema.optional(),
  http_tools: z.record(z.string().regex(TOOL_NAME), httpToolSchema).default({}),
  mcp_servers: z.record(z.string(), mcpServerSchema).default({}),
  modules: z.array(moduleSchema).default([]),
  extensions: z.array(extensionSchema).default([]),
  tools: z.record(z.string(), toolSettingsSchema).default({}),
  keys: z.array(keySchema).default([]),
  egress: egressSchema.prefault({}),
  artifacts: artifactsSchema.prefault({}),
  worker: z.strictObject({ concurrency: count.default(64) }).prefault({}),
  api: z
    .strictObject({
      concurrency: count.default(5000),
      /** How often a quiet stream carries a comment; 0 turns them off. */
      keep_alive_ms: z.int().min(0).default(15_000),
      /** How often a waiting request from Node's fetch is sent `102 Processing`. */
      processing_ms: milliseconds.default(240_000),
      /** How long a client may leave a stream unread before it counts as having hung up. */
      unread_timeout_ms: milliseconds.default(60_000),
    })
    .prefault({}),
  limits: limitsSchema.prefault({}),
});

/** A checked config, with paths made absolute. */
export type Config = z.output<typeof configSchema> & {
  /** The folder of the config file, else the working folder. */
  directory: string;
  /** Each source's place among those of its kind in the whole file, by `KIND:NAME` (a module's name is its path). */
  sourceOrder: Record<string, number>;
};
export type RedisConfig = Config["redis"];
export type KeyConfig = Config["keys"][number];
export type Limits = Config["limits"];
