import { type Artifacts, artifactInfoSchema } from "@toolyard/core/artifacts";
import type { Limits } from "@toolyard/core/config";
import type { Bounded } from "@toolyard/core/redis";
import type { Admission } from "@toolyard/core/runs";
import { z } from "zod";
import type { App } from "../http/app.ts";
import { binary, declaredType, notAFile, takeBytes } from "../http/byte-body.ts";
import { notFound } from "../http/errors.ts";
import { json, route } from "../http/operation.ts";
import { sendArtifact } from "../http/send-artifact.ts";

const tag = "artifacts";

const getArtifact = route({
  id: "getArtifact",
  tag,
  summary: "Download an artifact, or read its info",
  params: z.object({ name: z.string().describe("SHA256.EXT") }),
  querystring: z.object({ info: z.string().optional().describe("With any value, answers with the info alone.") }),
  replies: {
    200: { description: "Its bytes, or its info.", content: { "*/*": binary, "application/json": artifactInfoSchema } },
    206: { description: "The bytes of the `Range`.", content: { "*/*": binary } },
    304: { description: "It matches `If-None-Match`." },
    416: { description: "The `Range` is past its end." },
  },
});

const uploadArtifact = route({
  id: "uploadArtifact",
  tag,
  summary: "Upload the request's body as an artifact",
  querystring: z.object({ filename: z.string().optional() }),
  rawBody: binary.describe("The file's own bytes, with its type as `Content-Type`."),
  replies: { 201: json("The stored artifact.", artifactInfoSchema, { location: "Where to download it." }) },
});

export interface ArtifactRouteDeps {
  artifacts: Bounded<Artifacts>;
  admission: Admission;
  limits: Limits;
}

export async function artifactRoutes(app: App, deps: ArtifactRouteDeps): Promise<void> {
  const { artifacts } = deps;

  app.get("/v1/artifacts/:name", getArtifact, async (request, reply) => {
    const { params, query, principal } = request;
    const read = query.info === undefined ? artifacts.get : artifacts.info;
    const found = await read(principal.tenant, params.name, { admin: principal.role === "admin" });
    if (!found) throw notFound("artifact");
    return "bytes" in found ? sendArtifact(request, reply, found) : found;
  });

  await app.register(async (scope: App) => uploadRoute(scope, deps));
}

/** It has a scope of its own, in which a body is bytes and not JSON. */
function uploadRoute(app: App, { artifacts, admission, limits }: ArtifactRouteDeps): void {
  takeBytes(app, { limits, what: "file" });

  app.post("/v1/artifacts", uploadArtifact, async ({ body, headers, query, principal }, reply) => {
    const mimeType = declaredType(headers);
    if (!Buffer.isBuffer(body) || body.length === 0) throw notAFile();
    await admission.requireRoomForFiles();
    const artifact = { bytes: body, mimeType, filename: query.filename, source: { origin: "upload" } } as const;
    const info = await artifacts.put(principal.tenant, artifact);
    return reply.status(201).header("location", info.url).send(info);
  });
}
