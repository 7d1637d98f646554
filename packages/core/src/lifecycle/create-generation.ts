import { type GenerationRequest, newGenerationId, ToolyardError } from "../domain/index.ts";
import type { GenerationInfo, RootInfo } from "../store/index.ts";
import type { Member } from "./member.ts";
import { acceptOrAbandon, encodeContext, newRoot, type RootRequest, rootInfo, rootRefusalError } from "./new-root.ts";

export interface NewGeneration {
  root: RootRequest;
  info: Omit<GenerationInfo, keyof RootInfo>;
  request: GenerationRequest;
  /** The names of the tools to offer. */
  offer: string[];
}

export interface Accepted {
  id: string;
  /** It is an earlier request's, with the same idempotency key. */
  attached: boolean;
}

/** Saves a generation and enqueues it. Once this has answered, the generation will reach a final status. */
export async function createGeneration(member: Member, generation: NewGeneration): Promise<Accepted> {
  const request = JSON.stringify(generation.request);
  const maxBytes = member.limits.max_generation_bytes;
  if (request.length * 3 > maxBytes && Buffer.byteLength(request) > maxBytes) {
    const message = `The chat is over the limit of ${maxBytes} bytes (limits.max_generation_bytes). Send fewer messages.`;
    throw new ToolyardError("too_large", message, { param: "messages" });
  }
  const id = newGenerationId();
  const root = await member.connection.bounded(() => newRoot(member, id, generation.root));
  const info = JSON.stringify({ ...rootInfo(generation.root), ...generation.info } satisfies GenerationInfo);
  const values = [info, encodeContext(generation.root), request, JSON.stringify(generation.offer)];
  const { answer, rootId } = await acceptOrAbandon(member, id, () => member.run("createGeneration", { root }, values));
  if (answer === "created" || answer === "repeated" || answer === "attached") {
    return { id: rootId ?? id, attached: answer === "attached" };
  }
  throw rootRefusalError(answer, root);
}

/** Attaches to the generation that holds the request's idempotency key, if one does. It never makes one. */
export async function attachGeneration(member: Member, request: RootRequest): Promise<Accepted | undefined> {
  // The script looks for the key before it looks for room.
  const root = { ...(await newRoot(member, newGenerationId(), request)), maxActive: 0 };
  const { answer, rootId } = await member.run("createGeneration", { root });
  return answer === "attached" && rootId ? { id: rootId, attached: true } : undefined;
}
