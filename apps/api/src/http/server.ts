import { ToolyardError } from "@toolyard/core/domain";
import Fastify, { type FastifyReply } from "fastify";
import { validatorCompiler, type ZodTypeProvider } from "fastify-type-provider-zod";
import { artifactRoutes } from "../routes/artifacts.ts";
import { bullBoardRoutes } from "../routes/bull-board.ts";
import { callRoutes } from "../routes/calls.ts";
import { chatRoutes } from "../routes/chat.ts";
import { dashboardRoutes } from "../routes/dashboard.ts";
import { generationRoutes } from "../routes/generations.ts";
import { healthRoutes } from "../routes/health.ts";
import { metricsRoutes } from "../routes/metrics.ts";
import { modelRoutes } from "../routes/models.ts";
import { openApiRoutes } from "../routes/openapi.ts";
import { queueRoutes } from "../routes/queues.ts";
import { toolRoutes } from "../routes/tools.ts";
import type { Services } from "../services.ts";
import { observeRequests } from "../telemetry/http-requests.ts";
import { createAuthenticator } from "./access.ts";
import type { App } from "./app.ts";
import { toHttpError } from "./errors.ts";
import { parseJsonBody } from "./json-body.ts";

/** How long a client may take to send its request. */
const RECEIVE_MS = 300_000;

export async function createServer(services: Services, { noAuth }: { noAuth: boolean }): Promise<App> {
  const { config, member } = services;
  const sendError = (error: unknown, _request: unknown, reply: FastifyReply): void => {
    const { status, headers, body } = toHttpError(error, member);
    void reply.status(status).headers(headers).send(body);
  };
  const app = Fastify({
    bodyLimit: config.limits.max_request_bytes,
    requestTimeout: RECEIVE_MS,
    // A request that was on its way when the drain began is served like the rest.
    return503OnClosing: false,
    frameworkErrors: sendError,
  }).withTypeProvider<ZodTypeProvider>();

  app.setValidatorCompiler(validatorCompiler);
  app.setErrorHandler(sendError);
  app.setNotFoundHandler(({ method, url }) => {
    const mend = "An OpenAI client's base URL must end in /v1.";
    throw new ToolyardError("not_found", `There is no route ${method} ${url.split("?")[0]?.slice(0, 200)}. ${mend}`);
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, async (_request: unknown, bytes: Buffer) =>
    parseJsonBody(bytes, config.limits.max_json_depth),
  );
  app.decorateRequest("principal");
  app.addHook("onRequest", createAuthenticator({ member, keys: config.keys, noAuth }));
  observeRequests(app, services.metrics.instruments);

  for (const routes of [
    openApiRoutes,
    chatRoutes,
    generationRoutes,
    callRoutes,
    toolRoutes,
    artifactRoutes,
    modelRoutes,
    queueRoutes,
    dashboardRoutes,
    bullBoardRoutes,
    metricsRoutes,
    healthRoutes,
  ]) {
    await routes(app, services);
  }
  return app;
}
