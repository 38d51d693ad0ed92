import { SECOND } from "../../contract/limits.ts";
import type { Child, ProcessFamily } from "./processes.ts";
import { allow, unlessAborted } from "./signals.ts";

export interface Ending {
  status: number | null;
  /** In words that follow the program's name, such as "exited with status 1". */
  how: string;
}

export function describeExit(status: number | null, signal: string | null): string {
  return signal ? `was ended by ${signal}` : `exited with status ${status}`;
}

/** Waits for a program to exit, and ends whatever it left running. By then all its output has been read. */
export async function runToEnd(
  child: Child,
  family: ProcessFamily,
  signal: AbortSignal,
  timeout?: number,
): Promise<Ending> {
  const closed = new Promise((resolve) => child.on("close", resolve));
  let timer: NodeJS.Timeout | undefined;
  const ending = new Promise<Ending>((resolve, reject) => {
    child
      .on("error", reject)
      .on("exit", (status, killedBy) => resolve({ status, how: describeExit(status, killedBy) }));
    if (timeout)
      timer = setTimeout(resolve, timeout, { status: null, how: `was stopped after ${timeout / SECOND} s` });
  });
  try {
    return await unlessAborted(signal, ending);
  } finally {
    clearTimeout(timer);
    await family.end();
    await allow(5 * SECOND, closed);
  }
}
