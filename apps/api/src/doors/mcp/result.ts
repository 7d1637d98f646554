import { isUtf8 } from "node:buffer";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { type Artifact, type Artifacts, artifactNameOf } from "@toolyard/core/artifacts";
import { type Logger, messageOf, type ToolyardError } from "@toolyard/core/base";
import type { Limits } from "@toolyard/core/config";
import { type Holding, weighLength } from "@toolyard/core/limits";
import { type CallRecord, type MediaPart, MISMATCH_NOTE, resultText } from "@toolyard/core/model";
import type { Bounded } from "@toolyard/core/redis";

/** A medium is held as bytes, as base64, and in the JSON and the frame that are made of that. */
const COPIES = 3;
const TEXT_TYPE = /^text\/|[/+](json|xml|yaml)$/;
const NOT_AS_PROMISED =
  "The call succeeded, so do not make it again. It is marked as an error only because its answer has no structured content that fits the tool's output schema.";

export interface ResultDeps {
  artifacts: Bounded<Artifacts>;
  limits: Limits;
  log: Logger;
}

export interface Reading {
  holding: Holding;
  /** The tool is listed with an output schema. */
  promisesData: boolean;
}

/** A final call as its client's answer. The tool may have had its effect, so nothing here fails. */
export async function resultOf(deps: ResultDeps, call: CallRecord, reading: Reading): Promise<CallToolResult> {
  const { id, status, error, result } = call;
  const content = await contentOf(deps, call, reading.holding);
  const _meta = { "toolyard/call": { id, status, code: error?.code } };
  const [first] = content;
  const fits = result?.data !== undefined && !(first?.type === "text" && first.text.startsWith(MISMATCH_NOTE));
  // Clients throw on a success that breaks the schema, and the tool's answer would be lost. They let an error through.
  if (reading.promisesData && error) return { content, isError: true, _meta };
  if (reading.promisesData && !fits) return { content: [text(NOT_AS_PROMISED), ...content], isError: true, _meta };
  return {
    content,
    isError: error !== null,
    ...(result?.data !== undefined && { structuredContent: result.data }),
    _meta,
  };
}

/** The answer to a client that can wait no longer for a call that goes on. An error of the protocol would be retried. */
export function unknownOutcome({ code, message }: ToolyardError, id: string): CallToolResult {
  const warning = "Its outcome is unknown: it may take effect, so do not make the call again.";
  return { content: [text(`Error: ${message} ${warning}`)], isError: true, _meta: { "toolyard/call": { id, code } } };
}

/** Media come inline, up to the size of one artifact in all. Any other stays a link, as the model of a chat gets it. */
async function contentOf(deps: ResultDeps, { tenant, result }: CallRecord, holding: Holding): Promise<ContentBlock[]> {
  const { artifacts, limits, log } = deps;
  let roomBytes = limits.max_artifact_bytes;
  async function read({ url }: MediaPart): Promise<Artifact | undefined> {
    if (roomBytes === 0) return undefined;
    const name = artifactNameOf(url) ?? "";
    const { size = Number.POSITIVE_INFINITY } = (await artifacts.info(tenant, name)) ?? {};
    if (size > roomBytes || !holding.tryTake(weighLength(size) * COPIES)) return undefined;
    roomBytes -= size;
    return artifacts.get(tenant, name);
  }
  function giveUp(error: unknown): undefined {
    log.warn({ cause: messageOf(error) }, "could not read a result's media, so they are sent as links");
    roomBytes = 0;
  }

  const parts = result?.content ?? [];
  // That file has the text which was too long for `max_result_bytes`.
  const wholeText = result?.truncated ? parts.at(-1) : undefined;
  const blocks: ContentBlock[] = [];
  for (const part of parts) {
    const isMedium = part.type !== "text" && part !== wholeText;
    const artifact = isMedium ? await read(part).catch(giveUp) : undefined;
    blocks.push(isMedium && artifact ? inline(part, artifact) : text(resultText({ content: [part] })));
  }
  return blocks;
}

function inline({ type, mime_type: mimeType, filename }: MediaPart, { info, bytes }: Artifact): ContentBlock {
  if (type !== "file") return { type, mimeType, data: bytes.toString("base64") };
  const uri = `toolyard://artifacts/${info.name}/${encodeURIComponent(filename)}`;
  const body =
    TEXT_TYPE.test(mimeType) && isUtf8(bytes) ? { text: bytes.toString() } : { blob: bytes.toString("base64") };
  return { type: "resource", resource: { uri, mimeType, ...body } };
}

const text = (value: string): ContentBlock => ({ type: "text", text: value });
