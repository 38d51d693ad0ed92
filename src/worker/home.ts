import { homedir } from "node:os";
import { join } from "node:path";

/** Where Intray keeps its files for this system user. */
export function intrayHome(...path: string[]): string {
  return join(homedir(), ".intray", ...path);
}
