import { readFileSync } from "node:fs";
import { isObject, readJson, readText } from "../contract/json.ts";
import { mistake } from "./terminal/failure.ts";

const problems: Record<string, string> = {
  ENOENT: "does not exist. Check the path",
  EISDIR: "is a folder. Name a file",
  EACCES: "may not be read by this user. Check its owner and permissions",
};

export function nameOf(file: string): string {
  return file === "-" ? "Standard input" : file;
}

export function unreadable(file: string, { code = "", message }: NodeJS.ErrnoException): Error {
  return mistake(`${file} ${problems[code] ?? `cannot be read: ${message}`}.`);
}

/** `-` is standard input. */
async function readBytes(file: string): Promise<Uint8Array> {
  if (file === "-") return process.getBuiltinModule("node:stream/consumers").buffer(process.stdin);
  try {
    return readFileSync(file);
  } catch (error) {
    throw unreadable(file, error as Error);
  }
}

export async function readTextFile(file: string): Promise<string> {
  return readText(await readBytes(file), nameOf(file));
}

export async function readJsonFile(file: string): Promise<Record<string, unknown>> {
  const value = readJson(await readBytes(file), nameOf(file));
  if (isObject(value)) return value;
  throw mistake(`${nameOf(file)} must hold one JSON object, in { and }.`);
}

/** A password never goes in an argument, which other users and the shell's history can see. */
export async function readPassword({ passwordStdin }: { passwordStdin?: boolean }): Promise<string> {
  if (passwordStdin) return (await readTextFile("-")).replace(/\r?\n$/, "");
  if (!process.stdin.isTTY) throw mistake("Add --password-stdin, and send the password on standard input.");
  return (await import("./terminal/questions.ts")).askNewPassword();
}
