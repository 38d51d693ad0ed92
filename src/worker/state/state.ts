import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readJson } from "../../contract/json.ts";
import { replaceFile } from "../../disk.ts";

/** What the worker keeps in `stateDir`. An agent sees only its own task's folders in `tasks` and `inputs`. */
export type State = ReturnType<typeof stateIn>;

export function stateIn(root: string): Record<keyof typeof layout, string> {
  const paths = Object.entries(layout).map(([name, path]) => [name, join(root, path)]);
  return Object.fromEntries(paths);
}

const layout = {
  inputs: "inputs",
  tasks: "tasks",
  private: "private",
  journal: "private/journal",
  outbox: "private/outbox",
  kept: "private/kept",
  conversations: "private/conversations",
  dependencies: "private/dependencies",
  outside: "private/outside",
  login: "private/login",
  running: "private/running",
  claimKey: "private/claim.json",
  spending: "private/spending.json",
  log: "private/worker.log",
};

export function createState(root: string): State {
  const state = stateIn(root);
  const { claimKey, spending, log, ...folders } = state;
  for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true, mode: 0o700 });
  // The folder may sit in a repository, and tasks' text does not belong in its commits.
  for (const folder of [state.inputs, state.tasks, state.private]) {
    writeFileSync(join(folder, ".gitignore"), "*\n");
  }
  return state;
}

export function writeRecord(file: string, record: unknown): void {
  replaceFile(file, JSON.stringify(record));
}

export function readRecord<Record>(file: string): Record | undefined {
  return ifPresent(() => readJson(readFileSync(file), file) as Record);
}

export function readRecords<Record>(folder: string): Record[] {
  const names = ifPresent(() => readdirSync(folder)) ?? [];
  const files = names.filter((name) => name.endsWith(".json")).sort();
  return files.flatMap((name) => readRecord<Record>(join(folder, name)) ?? []);
}

export function ifPresent<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    return undefined;
  }
}
