import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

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

function fromProc(): Process[] {
  const read = (pid: string, name: string): string => {
    try {
      return readFileSync(`/proc/${pid}/${name}`, "latin1");
    } catch {
      // It has just ended, or is another user's.
      return "";
    }
  };
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const stat = read(pid, "stat");
    // The program's name comes first, in brackets, and may hold anything.
    const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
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
