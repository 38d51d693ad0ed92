import type { Command } from "commander";
import { actionsOf } from "../flags.ts";

export function addDemoCommand(demo: Command): void {
  demo
    .description("see a task handed over, approved and done, on throwaway data")
    .option("--auto", "also play the person who approves")
    .action(actionsOf(() => import("./demo.ts"))("demo"));
}
