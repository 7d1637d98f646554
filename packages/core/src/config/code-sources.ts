import { z } from "zod";
import { name, stringMap } from "./fields.ts";

const entry = { path: z.string(), pool: name.optional(), optional: z.boolean().default(false) };
const pathAlone = (value: unknown): unknown => (typeof value === "string" ? { path: value } : value);

export const moduleSchema = z.preprocess(pathAlone, z.strictObject(entry));
export const extensionSchema = z.preprocess(
  pathAlone,
  z.strictObject({ ...entry, env: stringMap.default({}), tools: z.array(z.string()).optional() }),
);

export type ModuleConfig = z.output<typeof moduleSchema>;
export type ExtensionConfig = z.output<typeof extensionSchema>;
