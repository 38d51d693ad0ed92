import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { SECOND } from "../../contract/limits.ts";
import type { Runtime } from "../../services/runtime.ts";

export interface Metrics {
  contentType: string;
  count(answer: { method: string; route: string; status: number; ms: number }): void;
  report(): Promise<string>;
}

export function createMetrics(runtime: Runtime): Metrics {
  const { clock, commits, waits } = runtime;
  const registry = new Registry();
  const registers = [registry];
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
    new Gauge({ name: `intray_${name}`, help, labelNames, registers });
  collectDefaultMetrics({ register: registry });

  const requests = new Counter({
    name: "intray_requests_total",
    help: "Requests answered.",
    labelNames: ["method", "route", "status"],
    registers,
  });
  const durations = new Histogram({
    name: "intray_request_duration_seconds",
    help: "Time to answer, with any wait that the caller asked for.",
    labelNames: ["method", "route"],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
    registers,
  });
  const writesWaiting = gauge("writes_waiting", "Writes in this server's commit queue.");
  const waitsOpen = gauge("waits_open", "Long polls and streams that this server holds.");
  const databaseUp = gauge("database_up", "1 if the database answered this scrape.");
  const unfinished = gauge("tasks_unfinished", "Unfinished tasks in the database.", ["status"]);
  const retained = gauge("tasks_retained", "Tasks in the database.");
  const bytes = gauge("task_bytes", "What tasks count for against storage quotas.");
  const sweepLag = gauge("sweep_lag_seconds", "How overdue the oldest lease or default deadline is.");

  return {
    contentType: registry.contentType,
    count({ method, route, status, ms }) {
      requests.inc({ method, route, status });
      durations.observe({ method, route }, ms / SECOND);
    },
    async report() {
      writesWaiting.set(commits.waiting);
      waitsOpen.set(waits.count);
      // An outage is when the other figures matter most, so it must not fail the scrape.
      const census = await runtime.census().catch(() => undefined);
      databaseUp.set(census ? 1 : 0);
      if (census) {
        for (const [status, count] of census.unfinished) unfinished.set({ status }, count);
        retained.set(census.tasks);
        bytes.set(census.bytes);
        sweepLag.set(Math.max(0, clock.confirmedUptime - (census.nextDue ?? clock.confirmedUptime)) / SECOND);
      }
      return registry.metrics();
    },
  };
}
