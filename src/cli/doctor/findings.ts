import { statSync } from "node:fs";
import type { Finding } from "../../worker/check.ts";
import { shellLine } from "../terminal/text.ts";

export const ok = (message: string): Finding => ({ level: "ok", message });
export const warning = (message: string): Finding => ({ level: "warning", message });

export function* checkPrivate(file: string): Generator<Finding> {
  if (process.platform === "win32" || (statSync(file).mode & 0o077) === 0) return;
  yield warning(`Other users may read ${file}. Run: ${shellLine(["chmod", "600", file])}`);
}
