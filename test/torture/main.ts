import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { torture } from "./torture.ts";

const fullRuns = { sqlite: 200, postgres: 100 };

const { values: flags } = parseArgs({
  options: { engine: { type: "string" }, strikes: { type: "string" }, seed: { type: "string" } },
});
const engines = Object.keys(fullRuns).filter((engine) => engine === (flags.engine ?? engine));
if (engines.length === 0 || !/^[1-9]\d*$/.test(flags.strikes ?? "1")) {
  throw new Error("Usage: npm run torture -- [--engine sqlite|postgres] [--strikes N] [--seed TEXT]");
}

execFileSync("npx", ["vite", "build", "--logLevel", "error", "--no-emptyOutDir"], { stdio: "inherit" });
for (const engine of engines) {
  const [strikes, seed] = [Number(flags.strikes ?? fullRuns[engine]), flags.seed ?? randomInt(1e9)];
  console.log(`${engine}: ${strikes} strikes, seed ${seed}`);
  const { writes, inboxes, tally, faults } = await torture({
    engine,
    strikes,
    seed,
    onStrike(struck, { writes }) {
      if (struck % 10 === 0) console.log(`  ${struck} strikes, ${writes.length} writes acknowledged`);
    },
  });
  console.table({
    "writes acknowledged": writes.length,
    "notifications read": [...inboxes.values()].reduce((sum, { messages }) => sum + messages.length, 0),
    ...Object.fromEntries(Object.entries(tally).sort()),
  });

  const kinds = new Map();
  for (const fault of faults) {
    const [kind] = fault.split(":");
    kinds.set(kind, { first: fault, count: 0, ...kinds.get(kind) }).get(kind).count++;
  }
  for (const { first, count } of kinds.values()) console.log(`FAULT, ${count} like this: ${first}`);
  if (faults.length > 0) process.exitCode = 1;
  else console.log("No faults.");
}
