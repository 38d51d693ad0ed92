import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { removeOldDependencies } from "../checkout/dependencies.ts";
import { removeTree } from "../system/files.ts";
import type { Worker } from "../worker.ts";

/** Removes what has had its time: conversations, kept checkouts, saved dependencies and private homes. */
export async function tidy(worker: Worker): Promise<void> {
  const { conversations, journal, kept, state } = worker;
  conversations.forgetOld();
  await kept.removeExpired();
  await removeOldDependencies(
    state,
    journal.entries().map(({ checkout }) => checkout?.dependencies),
  );
  await removeUnusedPlaces(
    worker,
    readdirSync(state.tasks).filter((name) => name !== ".gitignore"),
  );
}

/** A place that still has a checkout holds work that could not even be set aside, so it stays. */
export async function removeUnusedPlaces(
  { conversations, journal, state }: Worker,
  places: string[],
): Promise<void> {
  const inUse = new Set([...journal.entries(), ...conversations.list()].map(({ place }) => place));
  for (const place of places) {
    const folder = join(state.tasks, place);
    if (!inUse.has(place) && !existsSync(join(folder, "checkout"))) await removeTree(folder);
  }
}
