import { z } from "zod";
import { name } from "./fields.ts";

export const BUILTIN_TOOLS = ["calc", "get_current_time", "fetch_url", "run_javascript", "web_search"] as const;
export const builtinSchema = z.array(z.enum(BUILTIN_TOOLS)).default(["calc", "get_current_time"]);
export const webSearchSchema = z.looseObject({ type: z.enum(["searxng", "brave"]) });
export const httpToolSchema = z.looseObject({ url: z.string(), pool: name.default("default") });
