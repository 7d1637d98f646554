import { isUtf8 } from "node:buffer";
import type { Artifact } from "@toolyard/core/artifacts";
import { create as contentDisposition } from "content-disposition";
import type { FastifyReply, FastifyRequest } from "fastify";

const SHOWN_INLINE = /^(image\/(png|jpeg|gif|webp|avif)|(audio|video)\/[\w.-]+)$/;
/** A page of this origin could load these with a tag, which neither an attachment nor a sandbox prevents. */
const LOADED_AS_CODE = /(java|ecma|j|live)script|^text\/css$/;

/** Sends bytes that anyone may have written, so that a browser shows or saves them and never runs them. */
export function sendArtifact({ headers }: FastifyRequest, reply: FastifyReply, artifact: Artifact): FastifyReply {
  const { info, bytes } = artifact;
  const etag = `"${info.name}"`;
  const type = SHOWN_INLINE.test(info.mime_type) ? "inline" : "attachment";
  reply.headers({
    "content-disposition": contentDisposition(info.filename, { type }),
    "content-security-policy": "default-src 'none'; sandbox",
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-cache",
    "accept-ranges": "bytes",
    etag,
  });
  if (headers["if-none-match"]?.includes(etag)) return reply.status(304).send();

  reply.header("content-type", contentTypeOf(artifact));
  const range = rangeOf(headers.range, bytes.length);
  if (!range) return reply.send(bytes);
  const { first, last } = range;
  if (first > last) return reply.status(416).header("content-range", `bytes */${bytes.length}`).send();
  reply.status(206).header("content-range", `bytes ${first}-${last}/${bytes.length}`);
  return reply.send(bytes.subarray(first, last + 1));
}

function contentTypeOf({ info, bytes }: Artifact): string {
  const type = LOADED_AS_CODE.test(info.mime_type) ? "text/plain" : info.mime_type;
  return type.startsWith("text/") && isUtf8(bytes) ? `${type}; charset=utf-8` : type;
}

/** Players seek with one range. Any other form may be answered with the whole. */
function rangeOf(header: string | undefined, size: number): { first: number; last: number } | undefined {
  const [, from, to] = /^bytes=(\d*)-(\d*)$/.exec(header ?? "") ?? [];
  if (from) return { first: Number(from), last: Math.min(to ? Number(to) : size, size - 1) };
  return to ? { first: Math.max(0, size - Number(to)), last: size - 1 } : undefined;
}
