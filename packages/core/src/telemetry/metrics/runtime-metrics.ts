import { monitorEventLoopDelay } from "node:perf_hooks";
import { collectDefaultMetrics, Gauge, type Registry } from "prom-client";

const SAMPLE_MS = 200;
const NEVER_MS = 2 ** 31 - 1;

/**
 * prom-client's `process_*` and `nodejs_*` metrics, with the event loop's lag sampled here. Its own sampling wakes an idle
 * process 100 times a second, and counts the interval between samples as lag, so it cannot just be slowed down.
 */
export function collectRuntimeMetrics(registry: Registry): void {
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: NEVER_MS });
  for (const statistic of ["min", "max", "mean", "stddev", "p50", "p90", "p99"]) {
    registry.removeSingleMetric(`nodejs_eventloop_lag_${statistic}_seconds`);
  }
  const intervals = monitorEventLoopDelay({ resolution: SAMPLE_MS });
  intervals.enable();
  new Gauge({
    name: "nodejs_eventloop_lag_p99_seconds",
    help: "The 99th percentile of how late a timer ran, since the last scrape.",
    registers: [registry],
    aggregator: "max",
    collect() {
      this.set(Math.max(0, intervals.percentile(99) / 1e6 - SAMPLE_MS) / 1000);
      intervals.reset();
    },
  });
}
