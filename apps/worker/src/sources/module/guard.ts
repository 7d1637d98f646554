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
    // The guard gets a copy: a change made in place would reach the tool without being validated.
    const answer = verdictSchema.safeParse(await guard(structuredClone(call), { signal }));
    if (!answer.success) {
      throw new Error(`a guard of ${moduleName} must answer nothing, { block }, { arguments } or { approval }`);
    }
    if (!answer.data) return undefined;
    const { block, arguments: rewritten, approval } = answer.data;
    if (block === true || block === "") return { block: "no reason was given" };
    if (block) return { block };
    // Through JSON, so that the arguments which are validated are those that are stored, approved and run.
    const asStored: unknown = rewritten === undefined ? undefined : JSON.parse(JSON.stringify(rewritten));
    return { arguments: asStored, approval: approval === true };
  };
}
