import { SECOND } from "../../contract/limits.ts";
import { askedForJson, tell } from "./output.ts";
import { byteSize, safeLine } from "./text.ts";

export interface StatusLine {
  set(text: string): void;
  clear(): void;
}

/** One line on standard error that is rewritten in place. It shows only on a terminal. */
export function statusLine(): StatusLine {
  const { stderr } = process;
  let shown = "";
  const set = (text: string): void => {
    if (!stderr.isTTY || text === shown) return;
    shown = text;
    stderr.write(`\r\x1b[K${safeLine(text).slice(0, (stderr.columns || 80) - 1)}`);
  };
  return { set, clear: () => set("") };
}

/** A line that is rewritten on a terminal. A log gets one every few seconds instead. */
export async function reporting<Result>(
  work: (report: (text: string) => void) => Promise<Result>,
): Promise<Result> {
  const line = statusLine();
  let toldAt = Date.now();
  try {
    return await work((text) => {
      line.set(text);
      if (process.stderr.isTTY || askedForJson() || Date.now() - toldAt < 5 * SECOND) return;
      toldAt = Date.now();
      tell(text);
    });
  } finally {
    line.clear();
  }
}

export function bar(fraction: number, width = 20): string {
  return "█".repeat(Math.round(fraction * width)).padEnd(width, "░");
}

export function transferred(name: string, done: number, size: number): string {
  return `${bar(size === 0 ? 1 : Math.min(1, done / size))} ${byteSize(done)} of ${byteSize(size)} ${name}`;
}
