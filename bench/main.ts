import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { Argument, Command } from "commander";
import { findPostgres, findProgram, installPackages } from "../test/support/system.ts";
import { onPostgres, onSqlite } from "./comparisons/lifecycles.ts";
import { overA2a, overMcp } from "./comparisons/protocols.ts";
import { fairness } from "./measures/fairness.ts";
import { footprint } from "./measures/footprint.ts";
import { everyOperation } from "./measures/operations.ts";
import { atScale } from "./measures/scale.ts";
import { workflows } from "./measures/workflows.ts";
import { chart } from "./support/chart.ts";
import { benchPath, cleanUp, node } from "./support/processes.ts";
import { markdown, type Section, type Settings } from "./support/report.ts";
import { webhookDelay } from "./webhooks.ts";
import { automaticWorker } from "./worker.ts";

const sections: Record<string, (settings: Settings) => Promise<Section>> = {
  sqlite: onSqlite,
  postgres: onPostgres,
  a2a: overA2a,
  mcp: overMcp,
  footprint,
  operations: everyOperation,
  scale: atScale,
  workflows,
  fairness,
  webhooks: webhookDelay,
  worker: automaticWorker,
};

const command = new Command("npm run bench --")
  .description("Measures the built Intray beside its peers. It needs Linux.")
  .addArgument(new Argument("[sections...]", "by default, all").choices(Object.keys(sections)))
  .option("--rounds <count>", "rounds that count", Number, 5)
  .option("--seconds <count>", "length of each turn", Number, 5)
  .option("--alone", "leave out the peers", false)
  .option("--chart <file>", "also draw the rates as an SVG picture")
  .option("--json", "print JSON instead of Markdown")
  .parse();
const settings = command.opts<Settings & { json?: true; chart?: string }>();

installPackages([
  ...(findProgram(["redis-server"]) ? [] : ["redis-server"]),
  ...(findPostgres() ? [] : ["postgresql"]),
]);
if (!existsSync(node)) execFileSync("npm", ["ci"], { cwd: benchPath("."), stdio: ["ignore", 2, 2] });

const machine = `${cpus().length} cores of ${cpus()[0]?.model}, Node ${execFileSync(node, ["--version"]).toString().trim()}`;
const results: Section[] = [];
if (!settings.json) console.log(`${machine}\n`);
for (const name of command.args.length > 0 ? command.args : Object.keys(sections)) {
  const section = await (sections[name] as (typeof sections)[string])(settings).finally(cleanUp);
  results.push(section);
  if (!settings.json) console.log(markdown(section));
}
if (settings.json) console.log(JSON.stringify({ machine, settings, sections: results }, null, 2));
if (settings.chart) writeFileSync(settings.chart, chart(results));
