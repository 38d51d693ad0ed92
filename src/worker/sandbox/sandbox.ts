import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import which from "which";
import { SECOND } from "../../contract/limits.ts";
import type { Config } from "../config/config.ts";
import { searchPath } from "../system/environment.ts";
import { removeTree } from "../system/files.ts";
import { isInside, withAncestors } from "../system/paths.ts";
import { type Child, ProcessFamily, type Program } from "../system/processes.ts";
import { runToEnd } from "../system/run.ts";
import { keepTail, paragraphs } from "../system/text.ts";
import { Trouble } from "../trouble.ts";
import type { Network, SandboxProxy } from "./proxy.ts";
import { hiddenPaths, sensitivePaths, type Visible, visibleFiles, visibleVariables } from "./visible.ts";

/** What one program may use, besides the system and its toolchains. */
export interface Bounds {
  /** The task's scratch folder. The program can write to `tmp` in it, and connect to what is in `sockets`. */
  scratch: string;
  /** Without one, it has no home folder. */
  home?: string;
  read?: string[];
  write?: string[];
  /** Paths inside the writable ones that stay as they are. */
  readOnly?: string[];
  /** Symbolic links that exist only in the sandbox, each with its target. */
  links?: Record<string, string>;
  /** Without one, it has no network at all. */
  network?: Network;
}

const isLinux = process.platform === "linux";
const orGoWithout = 'Inside a container or a VM that you treat as the sandbox, set sandbox to "none".';

/** Starts programs inside the operating system's sandbox, or under `none` without it. */
export class Sandbox {
  readonly confines: boolean;
  private readonly visible: Visible;
  private readonly variables: NodeJS.ProcessEnv;

  constructor(
    private readonly config: Config,
    executable: string,
    private readonly environment: NodeJS.ProcessEnv,
  ) {
    this.confines = config.sandbox !== "none";
    this.visible = this.confines ? visibleFiles(config, executable) : { paths: [], links: {} };
    this.variables = visibleVariables(config, environment);
  }

  /** The program's `env` is added to what the sandbox passes on of the worker's. */
  async start(family: ProcessFamily, program: Program, bounds: Bounds): Promise<Child> {
    const env = { PWD: program.cwd, ...program.env };
    if (!this.confines) return family.start({ ...program, env: { ...this.environment, ...env } });

    // The runtime is loaded on first use, so that other commands and a worker with no sandbox do without it.
    const { cleanupBwrapMountPoints } = await import("./runtime.ts");
    const { startProxy } = await import("./proxy.ts");
    const proxy = bounds.network && (await startProxy(bounds.network, bounds.scratch));
    try {
      const child = family.start({
        executable: "/bin/sh",
        args: ["-c", `exec ${await this.commandLine(program, bounds, proxy)}`],
        cwd: "/",
        env: { ...this.variables, HOME: bounds.home ?? "/nonexistent", ...env },
      });
      return child.on("close", () => {
        proxy?.close();
        cleanupBwrapMountPoints();
      });
    } catch (error) {
      proxy?.close();
      throw error;
    }
  }

  /** Runs a program that should simply succeed. Gives what went wrong, if it did not. */
  async probe(executable: string, args: string[] = []): Promise<string | undefined> {
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), "intray-")));
    const family = new ProcessFamily(scratch);
    try {
      const program = { executable, args, cwd: "/", env: {} };
      const child = await this.start(family, program, { scratch, home: join(scratch, "home") });
      child.stdin.end();
      const output = keepTail([child.stdout, child.stderr]);
      const { status, how } = await runToEnd(child, family, new AbortController().signal, 60 * SECOND);
      return status === 0 ? undefined : output() || `It ${how}.`;
    } finally {
      await removeTree(scratch);
    }
  }

  /** Throws, naming the fix, if no sandbox can start on this machine. */
  async check(): Promise<void> {
    const problem = this.confines && (await this.probe("true"));
    if (!problem) return;
    const advice =
      "It needs unprivileged user namespaces. On Ubuntu 24.04 and later, give bwrap an AppArmor profile " +
      "with `userns`, as docs/worker.md shows.";
    throw new Trouble(paragraphs(`The sandbox cannot start: ${problem}`, isLinux && advice, orGoWithout));
  }

  private async commandLine(program: Program, bounds: Bounds, proxy?: SandboxProxy): Promise<string> {
    const runtime = await import("./runtime.ts");
    const { startScript } = await import("./start-script.ts");
    const { scratch, home, read = [], write = [], readOnly = [] } = bounds;
    const links = { ...this.visible.links, ...bounds.links };
    const [temporary, sockets] = [join(scratch, "tmp"), join(scratch, "sockets")];
    const own = [temporary, ...(home ? [home] : [])];
    for (const folder of [...own, sockets]) mkdirSync(folder, { recursive: true });

    const readable = [...this.visible.paths, ...read, sockets];
    const writable = [...own, ...write];
    const shown = [...readable, ...writable];
    const isShown = (path: string): boolean => shown.some((folder) => isInside(folder, path));
    const covered = [...hiddenPaths(this.config), ...sensitivePaths()].filter(
      (path) => isShown(path) && ![sockets, ...own].some((folder) => isInside(folder, path)),
    );
    const policy = {
      needsNetworkRestriction: true,
      readConfig: { denyOnly: ["/", ...covered], allowWithinDeny: readable },
      writeConfig: {
        allowOnly: [...writable, "/dev/null", "/dev/stdout", "/dev/stderr"],
        denyWithinAllow: readOnly,
      },
    };
    if (!isLinux) {
      return runtime.wrapCommandWithSandboxMacOS({
        ...policy,
        command: startScript(program, temporary),
        httpProxyPort: proxy?.port,
        proxyAuthToken: proxy?.password,
        allowUnixSockets: [sockets, ...own],
        allowGitConfig: true,
        allowPty: true,
      });
    }
    const socat = findHelper("socat");
    const emptyFolders = [...new Set(shown.flatMap(withAncestors))].filter(
      (path) => !isShown(path) && path !== "/tmp",
    );
    return runtime.wrapCommandWithSandboxLinux({
      ...policy,
      command: startScript(program, temporary, { links, emptyFolders, proxy, socat }),
      httpSocketPath: proxy?.socket,
      socksSocketPath: proxy?.socket,
      // Tools such as tsx need Unix sockets. The only ones in sight are the task's own.
      allowAllUnixSockets: true,
      // The runtime would search the worker's own folder for files to protect, and none there is writable.
      ripgrepConfig: { command: "true" },
      bwrapPath: findHelper("bwrap"),
      socatPath: socat,
    });
  }
}

function findHelper(name: string): string {
  const found = which.sync(name, { nothrow: true, path: `/usr/bin:${searchPath()}` });
  if (found) return resolve(found);
  throw new Trouble(
    `The sandbox needs bubblewrap and socat, and ${name} is not installed. Install both, for example with ` +
      `\`sudo apt install bubblewrap socat\`. ${orGoWithout}`,
  );
}
