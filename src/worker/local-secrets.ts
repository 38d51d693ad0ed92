import { hash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { intrayHome } from "./home.ts";

/** Holds a note for each path. Separate files let any number of servers write at once. */
function notesFolder(): string {
  return intrayHome("hidden-from-agents");
}

function notes(): { note: string; path: string }[] {
  const names = existsSync(notesFolder()) ? readdirSync(notesFolder()) : [];
  return names.flatMap((name) => {
    const note = join(notesFolder(), name);
    try {
      return { note, path: readFileSync(note, "utf8") };
    } catch {
      // A server has just cleared it away.
      return [];
    }
  });
}

/** Tells this user's workers of a database or a key, wherever it lies. */
export function hideFromAgents(paths: string[]): void {
  try {
    for (const { note, path } of notes()) if (path && !existsSync(path)) rmSync(note, { force: true });
    mkdirSync(notesFolder(), { recursive: true, mode: 0o700 });
    for (const path of paths.map((given) => resolve(given))) {
      const note = join(notesFolder(), hash("sha256", path).slice(0, 32));
      if (!existsSync(note)) writeFileSync(note, path);
    }
  } catch {
    // A service's user may have no home to write to, and then it runs no worker either.
  }
}

/** The databases and keys of this user's servers. */
export function serverSecrets(): string[] {
  return notes().flatMap(({ path }) => (existsSync(path) ? path : []));
}

/** What no agent should read: other mailboxes' credentials, and a local server's data and key. */
export function localSecrets(): string[] {
  const { INTRAY_DATA, INTRAY_KEY_FILE, INTRAY_MAILBOX_CONFIG } = process.env;
  const named = [INTRAY_DATA, INTRAY_KEY_FILE, INTRAY_MAILBOX_CONFIG].flatMap((path) =>
    path ? resolve(path) : [],
  );
  return [intrayHome(), ...named, ...serverSecrets()];
}
