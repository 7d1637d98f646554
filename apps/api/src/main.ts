import type { AddressInfo } from "node:net";
import { createArtifacts, Pieces } from "@toolyard/core/artifacts";
import { type Logger, messageOf, within } from "@toolyard/core/base";
import { type Config, type ConfigChanges, LiveConfig } from "@toolyard/core/config";
import { connectToFleet } from "@toolyard/core/fleet";
import { createOutbound } from "@toolyard/core/net";
import { OutboxStore, startOutbox } from "@toolyard/core/outbox";
import { bounded } from "@toolyard/core/redis";
import { ProcessMetrics } from "@toolyard/core/telemetry/metrics";
import { Cancellations } from "./doors/mcp/cancellations.ts";
import { Conversations, Keeper } from "./engine/conversations/index.ts";
import { Coordinator } from "./engine/coordinator.ts";
import { createMedia } from "./engine/media/index.ts";
import { drainServer } from "./http/drain.ts";
import { OpenRequests } from "./http/open-requests.ts";
import { format1 } from "./protocols/chat/format-1.ts";
import { createReload, type Reload, requireKeys } from "./reload.ts";
import { createServer, type ServerDeps } from "./server.ts";
import { createModels } from "./upstreams/index.ts";
import { observeModels } from "./upstreams/observe.ts";

/** How long the start waits for Redis. After that the API listens all the same, and answers 503 until Redis is there. */
const JOIN_WAIT_MS = 1000;
/** What is not kept by then is left to another API. */
const LAST_KEEPING_MS = 1000;
const LISTEN_BACKLOG = 4096;

export interface ApiOptions extends Pick<ServerDeps, "workerMetrics"> {
  config: Config;
  log: Logger;
  host: string;
  port: number;
  /** Serve other machines although there are no keys. */
  noAuth: boolean;
  /** All is ready but the port, which another API of this process can now give up. */
  beforeListen?(): void;
}

export interface RunningApi {
  url: string;
  reload: Reload;
  /** Takes the sections that a reload does, or throws and changes nothing. */
  apply(config: Config): ConfigChanges;
  /** Takes no new work, and serves the open requests until they end or `drainMs` has passed. */
  stop(drainMs?: number): Promise<void>;
}

export async function startApi(options: ApiOptions): Promise<RunningApi> {
  const { config, log, host, port, noAuth, workerMetrics } = options;
  const live = new LiveConfig(config);
  if (!noAuth) requireKeys(live, host);
  const { limits } = config;
  const { concurrency, processing_ms: processingMs } = config.api;
  const models = createModels(live, log);
  const fleet = connectToFleet(config, log, format1);
  const { shards, admission, generations, calls, queues, inBackground } = fleet;
  const metrics = new ProcessMetrics("api");
  fleet.transitions.onEnded((ended) => metrics.countEnded(ended));
  const observeModel = observeModels(live, metrics.instruments);
  const outbound = createOutbound(config.egress);
  const store = new OutboxStore(shards, fleet.identity);
  const { signals } = fleet;
  const outbox = startOutbox({
    store,
    shards,
    live,
    signals,
    outbound,
    instruments: metrics.instruments,
    inBackground,
    log,
  });
  const artifacts = createArtifacts(config, fleet.artifactStore, log);
  const boundedArtifacts = bounded(shards.first, artifacts);
  const mediaDeps = { outbound, limits, admit: () => admission.requireRoomForFiles() };
  const pieceStore = bounded(shards.first, fleet.pieceStore);
  const keeping = {
    pieceStore,
    pieces: new Pieces(config, pieceStore, bounded(shards.first, fleet.artifactStore)),
    records: bounded(shards, fleet.records),
    commands: bounded(shards, fleet.commands),
    sweep: bounded(shards, fleet.sweep),
    heap: fleet.heap,
    inBackground,
  };
  const keeper = new Keeper(keeping);
  fleet.transitions.onEnded((ended) => keeper.onEnded(ended));
  const coordinator = new Coordinator({
    generations,
    queues,
    calls,
    records: fleet.records,
    catalog: fleet.catalog,
    models,
    media: createMedia({ artifacts, ...mediaDeps }),
    artifacts,
    observeModel,
    budgets: fleet.budgets,
    meter: fleet.meter,
    limits,
    log,
  });
  const openRequests = new OpenRequests({
    cancel: (id) => inBackground("cancel work", fleet.commands.cancel(id)),
    shards,
    leaseMs: limits.lease_ms,
    processingMs,
  });
  fleet.dispatcher.setKeys(config.keys);
  live.onReload(() => {
    fleet.dispatcher.setKeys(config.keys);
    inBackground("declare the tenants", fleet.dispatcher.review());
  });
  let draining = false;
  const upkeep = fleet.startUpkeep({
    report: () => ({ role: "api", pools: [], running: coordinator.running, concurrency, draining }),
    chores: { "keep conversations": async () => ((await keeper.sweep()) ? 0 : limits.lease_ms / 2) },
  });
  const readiness = () => upkeep.readiness(coordinator.started);
  const services: ServerDeps = {
    config,
    limits,
    log,
    shards,
    queues,
    admission,
    generations,
    callbacks: fleet.callbacks,
    directCalls: calls,
    nestedCalls: bounded(shards, calls),
    records: bounded(shards, fleet.records),
    lists: bounded(shards, fleet.lists),
    catalog: bounded(shards, fleet.catalog),
    commands: bounded(shards, fleet.commands),
    operations: bounded(shards, fleet.operations),
    usageTotals: bounded(shards, fleet.usageTotals),
    budgetStates: bounded(shards, fleet.budgets),
    meter: fleet.meter,
    webhooks: bounded(shards, store),
    endedRecords: fleet.records,
    events: fleet.events,
    waits: fleet.waits,
    coordinator,
    conversations: new Conversations({ keeper, ...keeping }),
    models,
    media: createMedia({ artifacts: boundedArtifacts, ...mediaDeps }),
    artifacts: boundedArtifacts,
    openRequests,
    cancellations: new Cancellations(fleet.signals, shards),
    metrics,
    workerMetrics,
    readiness,
  };
  const app = await createServer(services, { live, noAuth, heap: fleet.heap });

  async function stop(drainMs = limits.drain_ms): Promise<void> {
    draining = true;
    await Promise.all([coordinator.stop(drainMs), drainServer(app.server, openRequests, drainMs)]);
    await within(LAST_KEEPING_MS, keeper.idle());
    fleet.transitions.flush();
    await outbox.stop(drainMs);
    await Promise.all([upkeep.stop(), models.close(), outbound.close()]);
    artifacts.stop();
    fleet.close();
  }

  try {
    await within(JOIN_WAIT_MS, Promise.all([upkeep.joined, outbox.declared]));
    await app.ready();
    options.beforeListen?.();
    await app.listen({ host, port, backlog: LISTEN_BACKLOG });
  } catch (error) {
    await stop(0);
    throw error;
  }
  upkeep.joined.then(
    () => coordinator.start(concurrency),
    (error) => log.error({ cause: messageOf(error) }, "cannot use Redis"),
  );
  const address = app.server.address() as AddressInfo;
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${address.port}`,
    reload: createReload(live, log),
    apply: (next) => live.reload(next),
    stop,
  };
}
