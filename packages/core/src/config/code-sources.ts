import { z } from "zod";
import { name } from "./fields.ts";

const entry = {
  path: z.string().min(1).describe("Relative to the config file."),
  pool: name.optional().describe("The pool of its tools and guards. Without one, every worker loads it."),
  optional: z.boolean().default(false).describe("The worker starts although this fails to."),
};
const pathAlone = (value: unknown): unknown => (typeof value === "string" ? { path: value } : value);
/** YAML reads `PORT: 8080` as a number. */
const envValue = z.preprocess(
  (value) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value),
  z.string(),
);

export const moduleSchema = z.preprocess(pathAlone, z.strictObject(entry));
export const extensionSchema = z.preprocess(
  pathAlone,
  z.strictObject({
    ...entry,
    env: z.record(z.string(), envValue).default({}).describe("Its environment variables."),
    tools: z.array(z.string()).optional().describe("What its calls without a parent may use. By default, all."),
  }),
);

export type ModuleConfig = z.output<typeof moduleSchema>;
export type ExtensionConfig = z.output<typeof extensionSchema>;
