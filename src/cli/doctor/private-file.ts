import { statSync } from "node:fs";
import { type Finding, warning } from "../../worker/finding.ts";
import { shellLine } from "../terminal/text.ts";

export function* checkPrivate(file: string): Generator<Finding> {
  if (process.platform === "win32" || (statSync(file).mode & 0o077) === 0) return;
  yield warning(`Other users may read ${file}. Run: ${shellLine(["chmod", "600", file])}`);
}
