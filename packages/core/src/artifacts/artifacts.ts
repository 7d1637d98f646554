import { createHash } from "node:crypto";
import { z } from "zod";
import { type Logger, ToolyardError } from "../base/index.ts";
import type { Config } from "../config/index.ts";
import { integer, time } from "../model/index.ts";
import type { Waiting } from "../redis/index.ts";
import type { ArtifactStore, StoredArtifact } from "./artifact-store.ts";
import { cleanType, extensionOf, sniffType, typeOfName, UNKNOWN_TYPE } from "./media-types.ts";
import { artifactUrl, cleanFilename, isArtifactName } from "./names.ts";
import { Objects } from "./objects.ts";
import { startSweeping } from "./sweep.ts";

/** Where an artifact came from. The rest is known only for `tool`. */
const artifactSource = z.object({
  origin: z.enum(["upload", "chat", "tool"]),
  tool: z.string().optional(),
  call_id: z.string().optional(),
  prompt: z.string().optional(),
  model: z.string().optional(),
  aspect_ratio: z.string().optional(),
});
export type ArtifactSource = z.infer<typeof artifactSource>;

export const artifactInfoSchema = z
  .object({
    name: z.string().describe("SHA256.EXT"),
    url: z.string(),
    filename: z.string(),
    mime_type: z.string(),
    size: integer,
    created_at: time,
    ...artifactSource.shape,
  })
  .meta({ id: "ArtifactInfo", description: "A stored file, and where it came from." });
export type ArtifactInfo = z.infer<typeof artifactInfoSchema>;

export interface NewArtifact {
  bytes: Buffer;
  /** Where it is absent, the bytes or else the file name tell. */
  mimeType?: string;
  filename?: string;
  source: ArtifactSource;
}

export interface Artifact {
  info: ArtifactInfo;
  bytes: Buffer;
}

export interface UseOptions {
  /** Epoch milliseconds up to which the artifact counts as in use: its generation's deadline. */
  neededUntil?: number;
}

export interface ReadOptions extends UseOptions {
  /** Where the tenant has no such artifact, any other tenant's will do. */
  admin?: boolean;
}

/** Each method counts as a use, and throws a `ToolyardError` while the bucket is out of reach. It waits for Redis. */
export interface Artifacts {
  put(tenant: string, artifact: NewArtifact, options?: UseOptions): Promise<ArtifactInfo>;
  get(tenant: string, name: string, options?: ReadOptions): Promise<Artifact | undefined>;
  info(tenant: string, name: string, options?: ReadOptions): Promise<ArtifactInfo | undefined>;
}

export interface SweptArtifacts extends Artifacts {
  /** Stops deleting expired objects from the bucket. */
  stop(): void;
}

/** Redis holds each artifact's info and expiry. Its bytes are there too, unless a bucket is configured. */
export function createArtifacts(config: Config, store: Waiting<ArtifactStore>, log?: Logger): SweptArtifacts {
  const { retention_ms: retentionMs, s3 } = config.artifacts;
  const objects = new Objects(config, store);
  const shortestMs = Math.min(retentionMs, config.limits.conversation_retention_ms);
  const keepMsOf = ({ neededUntil = 0 }: UseOptions): number =>
    retentionMs + Math.max(0, Math.ceil(neededUntil - Date.now()));

  async function find(tenant: string, name: string, options: ReadOptions): Promise<StoredArtifact | undefined> {
    if (!isArtifactName(name)) return undefined;
    return store.use({ tenant, name, keepMs: keepMsOf(options), anyTenant: options.admin });
  }

  async function bytesOf(found: StoredArtifact): Promise<Buffer | undefined> {
    if (found.objectKey === undefined) return store.bytes(found);
    const bytes = await objects.download(found.objectKey);
    if (!bytes) await store.forget(found);
    return bytes;
  }

  return {
    async put(tenant, artifact, options = {}) {
      const info = describeArtifact(artifact, config.limits.max_artifact_bytes);
      const { name } = info;
      const known = await find(tenant, name, options);
      // An image that comes back in a chat is still the one that a tool made or a user uploaded.
      if (known && artifact.source.origin === "chat") return { ...JSON.parse(known.info), mime_type: info.mime_type };
      const entry = { tenant, name, info: JSON.stringify(info), keepMs: keepMsOf(options) };
      if (known && (await store.save(entry))) return info;
      const { bytes } = artifact;
      const objectKey = await objects.upload(tenant, name, bytes);
      await store.save({ ...entry, ...(objectKey ? { objectKey } : { bytes }) });
      return info;
    },

    async get(tenant, name, options = {}) {
      const found = await find(tenant, name, options);
      const bytes = found && (await bytesOf(found));
      return found && bytes && { info: JSON.parse(found.info), bytes };
    },

    async info(tenant, name, options = {}) {
      const found = await find(tenant, name, options);
      return found && JSON.parse(found.info);
    },

    stop: s3 ? startSweeping({ store, objects, retentionMs: shortestMs, log }) : () => {},
  };
}

/** Names and types a file by its bytes. Throws `too_large`. */
export function describeArtifact({ bytes, mimeType, filename, source }: NewArtifact, maxBytes: number): ArtifactInfo {
  if (bytes.length > maxBytes) {
    const message = `The file has ${bytes.length} bytes, over the limit of ${maxBytes} (limits.max_artifact_bytes).`;
    throw new ToolyardError("too_large", message);
  }
  const given = cleanFilename(filename);
  const type = cleanType(mimeType) ?? sniffType(bytes) ?? typeOfName(given) ?? UNKNOWN_TYPE;
  const extension = extensionOf(type, given);
  const name = `${createHash("sha256").update(bytes).digest("hex")}.${extension}`;
  return {
    name,
    url: artifactUrl(name),
    filename: given ?? `file.${extension}`,
    mime_type: type,
    size: bytes.length,
    ...source,
    created_at: new Date().toISOString(),
  };
}
