import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export function benchPath(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

/** Some peers need a newer Node than Intray does, so everything that is compared runs on this one. */
export const node = benchPath("node_modules/node/bin/node");

const cleanUps: (() => unknown)[] = [];

export function afterwards(cleanUp: () => unknown): void {
  cleanUps.push(cleanUp);
}

export async function cleanUp(): Promise<void> {
  for (const step of cleanUps.splice(0).reverse()) await step();
}

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "intray-bench-"));
  afterwards(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function launch(command: string, args: string[], withChannel = false): ChildProcess {
  const child = spawn(command, args, {
    stdio: ["ignore", "pipe", "inherit", ...(withChannel ? ["ipc" as const] : [])],
  });
  afterwards(() => stop(child));
  return child;
}

export async function stop(child: ChildProcess): Promise<void> {
  if (child.exitCode === null && child.kill()) await once(child, "exit");
}

export function launchScript(script: string, settings: object): ChildProcess {
  return launch(
    node,
    ["--experimental-transform-types", "--no-warnings", benchPath(script), JSON.stringify(settings)],
    true,
  );
}

/** The first line of its output that matches. */
export function printed(child: ChildProcess, pattern: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    createInterface(child.stdout as NodeJS.ReadableStream).on(
      "line",
      (line) => pattern.test(line) && resolve(line),
    );
    child.once("exit", (status) => reject(new Error(`${child.spawnargs.join(" ")} ended with ${status}`)));
  });
}

/** The CPU time of a process and its descendants, in microseconds. Linux counts it in hundredths of a second. */
export function cpuTime(pid: number): number {
  try {
    // After the name come its user and system times, and those of its children that have ended.
    const times = readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /, "")
      .split(" ")
      .slice(11, 15);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    const parts = [
      ...times.map((time) => Number(time) * 10_000),
      ...children.map((child) => cpuTime(Number(child))),
    ];
    return parts.reduce((sum, part) => sum + part);
  } catch (error) {
    // A child that has just ended is counted by its parent.
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return 0;
    throw error;
  }
}

export function residentMegabytes(pid: number): number {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}
