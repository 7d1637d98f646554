import type { Artifacts } from "@toolyard/core/artifacts";
import type { Config } from "@toolyard/core/config";
import type { Member, Readiness } from "@toolyard/core/lifecycle";
import type { MetricsReading, ProcessMetrics } from "@toolyard/core/telemetry/metrics";
import type { Coordinator } from "./coordinator/coordinator.ts";
import type { OpenRequests } from "./http/open-requests.ts";
import type { Media } from "./media/index.ts";
import type { Models } from "./providers/index.ts";

/** What the routes work with. */
export interface Services {
  config: Config;
  member: Member;
  coordinator: Coordinator;
  models: Models;
  media: Media;
  artifacts: Artifacts;
  openRequests: OpenRequests;
  metrics: ProcessMetrics;
  /** Those of a worker that has no port of its own, to be served with ours. */
  workerMetrics?(): Promise<MetricsReading | undefined>;
  readiness(): Promise<Readiness>;
}
