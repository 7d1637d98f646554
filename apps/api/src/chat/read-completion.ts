import { type Completion, ToolyardError } from "@toolyard/core/domain";
import type { Member } from "@toolyard/core/lifecycle";

/** The completion of a generation that has ended. One that ended any other way is thrown as its error. */
export async function readCompletion(member: Member, id: string): Promise<Completion> {
  const generation = await member.records.generation(id);
  const completion = generation?.completion();
  if (completion) return completion;
  if (!generation?.error) {
    const message = "The generation was erased, or Redis has lost it, before its answer could be read.";
    throw new ToolyardError("cancelled", message, { generationId: id });
  }
  const { code, message, param, upstream } = generation.error;
  throw new ToolyardError(code, message, { generationId: id, param, upstream, unsafe: generation.state.unsafe });
}
