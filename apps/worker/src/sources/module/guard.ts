import { z } from "zod";
import type { Guard } from "../source.ts";
import type { Guard as ModuleGuard } from "./yard.ts";

// An answer that we cannot read may have meant "no", so it blocks the call.
const verdictSchema = z
  .strictObject({
    block: z.union([z.string(), z.boolean()]).nullish(),
    arguments: z.unknown().optional(),
    approval: z.boolean().nullish(),
  })
  .nullish();

export function moduleGuard(guard: ModuleGuard, moduleName: string): Guard {
  return async (call, signal) => {
    const answer = verdictSchema.safeParse(await guard(call, { signal }));
    if (!answer.success) {
      throw new Error(`a guard of ${moduleName} must answer nothing, { block }, { arguments } or { approval }`);
    }
    if (!answer.data) return undefined;
    const { block, arguments: rewritten, approval } = answer.data;
    if (block === true || block === "") return { block: "no reason was given" };
    if (block) return { block };
    return { arguments: rewritten ?? undefined, approval: approval === true };
  };
}
