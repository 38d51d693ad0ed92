import { dirname } from "node:path";
import type { Program } from "../system/processes.ts";
import type { SandboxProxy } from "./proxy.ts";
import { quote } from "./runtime.ts";

/** What a Linux sandbox, which has its own file tree and its own loopback, needs before the program starts. */
interface LinuxSetting {
  /** Symbolic links to make, each with its target. */
  links: Record<string, string>;
  /** The folders that exist only to lead to those that are shown. */
  emptyFolders: string[];
  proxy?: SandboxProxy;
  socat: string;
}

/** The port on which the runtime offers the proxy inside a Linux sandbox. */
const proxyPort = 3128;
const loopback = "localhost,127.0.0.1,::1";

/** The shell script that runs first inside the sandbox, and then becomes the program. */
export function startScript(
  { executable, args, cwd }: Program,
  temporary: string,
  linux?: LinuxSetting,
): string {
  return [
    // The runtime would send private addresses past the proxy, where nothing answers.
    quote(["export", `TMPDIR=${temporary}`, `NO_PROXY=${loopback}`, `no_proxy=${loopback}`]),
    ...(linux ? [...arrangeFiles(linux), ...openPorts(linux)] : []),
    `${quote(["cd", cwd])} && exec ${quote([executable, ...args])}`,
  ].join("\n");
}

function arrangeFiles({ links, emptyFolders }: LinuxSetting): string[] {
  return [
    ...Object.entries(links).map(([link, target]) => {
      const [exists, makeFolder] = [quote(["test", "-e", link]), quote(["mkdir", "-p", dirname(link)])];
      return `${exists} || { ${makeFolder} && ${quote(["ln", "-s", target, link])}; } 2>/dev/null`;
    }),
    // A file written in one of these would vanish with the sandbox, so the agent gets an error instead.
    `${quote(["chmod", "a-w", ...emptyFolders])} 2>/dev/null`,
  ];
}

/** Repeats each of this machine's allowed ports on the sandbox's loopback, and waits until all of them listen. */
function openPorts({ proxy, socat }: LinuxSetting): string[] {
  if (!proxy) return [];
  const forwarders = proxy.localPorts.map(({ host, port }) => {
    const from = `TCP-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr`;
    return `${quote([socat, from, `PROXY:127.0.0.1:${host}:${port},proxyport=${proxyPort}`])} >/dev/null 2>&1 &`;
  });
  const waits = [proxyPort, ...proxy.localPorts.map(({ port }) => port)].map((port) => {
    const listening = `:${port.toString(16).toUpperCase().padStart(4, "0")} 0*:0000 0A`;
    return `for _ in {1..500}; do grep -qs '${listening}' /proc/net/tcp /proc/net/tcp6 && break; sleep 0.01; done`;
  });
  return [...forwarders, ...waits];
}
