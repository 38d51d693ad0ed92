import { delimiter, dirname, isAbsolute } from "node:path";

/** A service's PATH often lacks Node, which most agents need, so the worker's own comes last. */
export function searchPath(): string {
  const folders = [...(process.env.PATH ?? "").split(delimiter), dirname(process.execPath)];
  return [...new Set(folders.filter((folder) => isAbsolute(folder)))].join(delimiter);
}

/** The worker's environment without Intray's own settings and without anything that holds the token. */
export function environmentWithout(token: string): NodeJS.ProcessEnv {
  const variables = Object.entries({ ...process.env, PATH: searchPath() });
  return Object.fromEntries(
    variables.filter(([name, value]) => !name.startsWith("INTRAY_") && !value?.includes(token)),
  );
}
