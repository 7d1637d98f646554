import { ArtifactStore, PieceStore } from "../artifacts/index.ts";
import { type InBackground, type Logger, messageOf } from "../base/index.ts";
import { Catalog, CatalogStore } from "../catalog/index.ts";
import type { Config } from "../config/index.ts";
import { HeapBudget, MemoryGauge } from "../limits/index.ts";
import { Queues } from "../queue/index.ts";
import { bounded, newIdentity, Replicas, Shards, Signals, silenceLimitMs } from "../redis/index.ts";
import {
  Admission,
  auditEnding,
  Callbacks,
  Calls,
  Claims,
  Commands,
  Dispatcher,
  EventLog,
  type Format1,
  Generations,
  Homes,
  Lists,
  Occupancy,
  PermitDesk,
  Records,
  Replicated,
  Resends,
  Sessions,
  Sweep,
  TranscriptCodec,
  Transitions,
  Waits,
} from "../runs/index.ts";
import { traceEnding } from "../telemetry/index.ts";
import { Budgets, Meter, UsageTotals } from "../usage/index.ts";
import { History } from "./history.ts";
import { Membership } from "./membership.ts";
import { Operations } from "./operations.ts";
import { Pauses } from "./pauses.ts";
import { Processes } from "./processes.ts";
import { StatisticsStore } from "./statistics-store.ts";
import { Upkeep, type UpkeepOptions } from "./upkeep.ts";

/** What both roles are built from. Only an app's `main` holds it, and gives each module the parts that it uses. */
export type FleetServices = ReturnType<typeof connectToFleet>;

/** Connects to Redis, and wires core's services to it. The process joins the fleet when its `Upkeep` starts. */
export function connectToFleet(config: Config, log: Logger, format1?: Format1) {
  const { redis, limits } = config;
  const identity = newIdentity(limits.lease_ms);
  const { process } = identity;
  const shards = new Shards(redis, log, silenceLimitMs(limits.lease_ms));
  const inBackground: InBackground = (what, work) =>
    void work.catch((error) => {
      if (shards.first.client.status !== "end") log.warn({ cause: messageOf(error) }, `could not ${what}`);
    });
  const signals = new Signals(shards, identity, log);
  const replicasOf = shards.each(
    (shard) => new Replicas(shard, { setting: redis.wait_replicas, leaseMs: limits.lease_ms, log }),
  );
  const queues = new Queues(shards, limits.lease_ms, log);

  const catalog = new Catalog(new CatalogStore(shards, identity), log);
  signals.listen("catalog", { notice: () => catalog.invalidate() });

  const decisionRetentionMs = limits.decision_retention_ms;
  const refuseOverload = limits.refuse_overload || undefined;
  const dispatcher = new Dispatcher({ shards, identity, queues, inBackground });
  const transitions = new Transitions({
    shards,
    identity,
    decisionRetentionMs,
    refuseOverload,
    queues,
    signals,
    inBackground,
  });
  const transcripts = new TranscriptCodec(format1);
  const records = new Records(shards, transcripts);
  const lists = new Lists(shards, records);
  const replicated = new Replicated(shards, replicasOf);
  const waits = new Waits({ signals, records, inBackground });
  const heap = new HeapBudget();
  const claims = new Claims({ identity, heap, transitions, signals, records, inBackground });
  const membership = new Membership(shards);
  const homes = new Homes(shards);
  const admission = new Admission({
    shards,
    homes,
    occupancy: new Occupancy(shards),
    joined: (shard) => membership.joined(shard),
    transitions,
    replicated,
    memoryOf: shards.each((shard) => new MemoryGauge(shard)),
    limits,
    inBackground,
  });
  const budgets = new Budgets(config, shards, signals);
  const meter = new Meter(config, budgets);
  const resends = new Resends({ transitions, signals, inBackground });
  const earlierRecords = bounded(shards, records);

  const processes = new Processes(shards, identity);
  const statistics = new StatisticsStore(shards, process);
  const historyOf = shards.each((shard) => new History(statistics, shard));
  const sweep = new Sweep({ shards, identity, transitions, log });
  const permits = new PermitDesk({ shards, transitions, records, replicated, sweep, inBackground });
  const pauses = new Pauses(shards, identity, dispatcher);
  transitions.onEnded((ended) => auditEnding(log, ended));
  transitions.onEnded(traceEnding);
  transitions.onEnded((ended) => historyOf(shards.of(ended.rootId)).note(ended));

  return {
    process,
    identity,
    shards,
    inBackground,
    signals,
    queues,
    dispatcher,
    catalog,
    transitions,
    records,
    lists,
    replicated,
    permits,
    waits,
    heap,
    claims,
    admission,
    generations: new Generations({
      admission,
      claims,
      budgets,
      meter,
      resends,
      earlierRecords,
      transitions,
      transcripts,
      inBackground,
    }),
    calls: new Calls({ admission, transitions, catalog, records, waits, limits }),
    budgets,
    meter,
    usageTotals: new UsageTotals(shards, limits),
    callbacks: new Callbacks({ shards, records, transitions, replicated, waits }),
    sessionsWith: (server: string): Sessions =>
      new Sessions({ shards, identity, signals, transitions, inBackground }, server),
    commands: new Commands(transitions),
    events: new EventLog({ transitions, records, signals }),
    artifactStore: new ArtifactStore(shards.first),
    pieceStore: new PieceStore(shards.first, limits.conversation_retention_ms),
    sweep,
    operations: new Operations({
      shards,
      pauses,
      signals,
      queues,
      dispatcher,
      catalog,
      lists,
      transitions,
      processes,
      statistics,
    }),
    startUpkeep: (options: UpkeepOptions): Upkeep =>
      new Upkeep(
        {
          shards,
          replicasOf,
          historyOf,
          membership,
          homes,
          signals,
          catalog,
          permits,
          queues,
          dispatcher,
          pauses,
          processes,
          sweep,
          redis,
          limits,
          log,
        },
        options,
      ),
    close(): void {
      for (const shard of shards.all) replicasOf(shard).close();
      signals.close();
      shards.close();
    },
  };
}
