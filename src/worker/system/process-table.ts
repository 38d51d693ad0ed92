import { execFileSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readSync } from "node:fs";
import { KiB } from "../../contract/limits.ts";

export interface Process {
  pid: number;
  parent: number;
  group: number;
  /** When it began. With the pid this names one process, even after the number is given to another. */
  began: string;
  hasInEnvironment(text: string): boolean;
}

/** The processes that are alive. One that has ended, but that nobody has waited for, is not. */
export function listProcesses(): Process[] {
  return process.platform === "linux" ? fromProc() : fromPs();
}

/** Files in /proc have no size, so `readFileSync` would take 64 KiB of new memory for each. */
const chunk = Buffer.allocUnsafe(64 * KiB);

function read(pid: string, name: string): string {
  let [text, file] = ["", -1];
  try {
    file = openSync(`/proc/${pid}/${name}`, "r");
    for (let size = readSync(file, chunk); size > 0; size = readSync(file, chunk)) {
      text += chunk.toString("latin1", 0, size);
    }
  } catch {
    // It has just ended, or is another user's.
  }
  if (file >= 0) closeSync(file);
  return text;
}

function fromProc(): Process[] {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const stat = read(pid, "stat");
    // The program's name comes first, in brackets, and may hold anything.
    const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 20);
    if (!state || state === "Z" || state === "X") return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      began: rest[16] as string,
      hasInEnvironment: (text) => read(pid, "environ").includes(text),
    };
  });
}

function fromPs(): Process[] {
  const columns = ["pid", "ppid", "pgid", "state", "lstart", "command"].flatMap((name) => ["-o", `${name}=`]);
  const table = execFileSync("/bin/ps", ["-AEww", ...columns], {
    encoding: "latin1",
    env: { LC_ALL: "C", TZ: "UTC" },
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  return table.split("\n").flatMap((line) => {
    const [pid, parent, group, state, ...rest] = line.trim().split(/\s+/, 9);
    if (!state || state.startsWith("Z")) return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      began: rest.join(" "),
      hasInEnvironment: (text) => line.includes(text),
    };
  });
}
