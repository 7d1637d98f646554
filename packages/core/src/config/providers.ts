import { z } from "zod";

export const providerSchema = z.strictObject({ type: z.enum(["openai", "anthropic", "demo"]), base_url: z.string().optional(), api_key: z.string().optional() });
export const modelSchema = z.strictObject({ routes: z.array(z.string()).min(1), tools: z.boolean().default(true) });
