import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MiB } from "../../contract/limits.ts";
import { replaceFile } from "../../disk.ts";
import type { Config } from "../config/config.ts";
import { stateIn } from "../state/state.ts";
import { readInside } from "../system/files.ts";
import { signedOut, Trouble } from "../trouble.ts";
import type { Login, ModelAccess } from "./profile.ts";
import { profiles } from "./profiles.ts";

/** How this worker's agent reaches its model from a sandbox. Undefined if the worker has no part in that. */
export function modelAccessFor({ agent, model, sandbox }: Config): ModelAccess | undefined {
  return sandbox === "none" ? undefined : profiles[agent].modelAccess?.(model);
}

/** The worker's own login, if its agent has no API key and so needs one. `saved` is where it is kept. */
export function loginFor(config: Config): (Login & { saved: string }) | undefined {
  const { login } = profiles[config.agent];
  if (!login || !modelAccessFor(config)?.provider.usesLogin) return undefined;
  return { ...login, saved: join(stateIn(config.stateDir).login, login.file) };
}

export function checkLogin(config: Config): void {
  const login = loginFor(config);
  if (!login || existsSync(login.saved)) return;
  throw new Trouble(
    `${signedOut} ${profiles[config.agent].label} has no API key in the worker's environment, and the worker has no login of its own.`,
  );
}

/**
 * Puts an agent's settings and login in its private home. Call the function that this gives once the agent
 * has ended: renewing a login makes the old one useless, so the worker has to keep the new one.
 */
export function furnishHome(
  config: Config,
  home: string,
  files: Record<string, string> = {},
): () => Promise<void> {
  for (const [path, text] of Object.entries(files)) plant(home, path, text);
  const login = loginFor(config);
  if (!login) return async () => {};

  const lent = readFileSync(login.saved, "utf8");
  plant(home, login.file, lent);
  return async () => {
    const returned = await readInside({ folder: home }, login.file, MiB);
    // Another task, or the owner, may have saved a newer login meanwhile.
    if (returned && returned !== lent && isJson(returned) && readFileSync(login.saved, "utf8") === lent) {
      replaceFile(login.saved, returned);
    }
  };
}

/** The home is the agent's to rearrange between runs, so no link in it is followed. */
function plant(home: string, path: string, text: string): void {
  let folder = home;
  for (const name of path.split("/").slice(0, -1)) {
    folder = join(folder, name);
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) rmSync(folder, { force: true });
    mkdirSync(folder, { recursive: true });
  }
  rmSync(join(home, path), { recursive: true, force: true });
  writeFileSync(join(home, path), text, { flag: "wx", mode: 0o600 });
}

/** An agent that was ended while it wrote the file leaves only part of it. */
function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
