import { z } from "zod";
import { name } from "./fields.ts";

export const mcpServerSchema = z.looseObject({ pool: name.default("default") });
