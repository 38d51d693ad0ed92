import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { Config } from "../config/config.ts";
import { localSecrets } from "../local-secrets.ts";
import { searchPath } from "../system/environment.ts";
import { isInside, realPath } from "../system/paths.ts";

// A sandbox starts with nothing, and is shown what is listed here. So /run, /var and /tmp, where
// container engines and SSH agents keep their sockets, are absent without anyone having to name them.
const system = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/snap"],
  ...["/nix/store", "/run/current-system", "/home/linuxbrew/.linuxbrew"],
  ...["/System", "/Library", "/Applications", "/dev", "/private/etc", "/private/var/select"],
].filter((path) => path !== "/dev" || process.platform === "darwin");

/** Only a worker that runs as root could read these. */
const systemSecrets = [
  "/etc/shadow",
  "/etc/shadow-",
  "/etc/gshadow",
  "/etc/gshadow-",
  "/etc/ssh",
  "/etc/ssl/private",
];

/** Version managers, by the variable that tells each where it is once HOME is another folder. */
const versionManagers = {
  NVM_DIR: ".nvm",
  FNM_DIR: ".local/share/fnm",
  VOLTA_HOME: ".volta",
  NODENV_ROOT: ".nodenv",
  PNPM_HOME: ".local/share/pnpm",
  PYENV_ROOT: ".pyenv",
  UV_PYTHON_INSTALL_DIR: ".local/share/uv/python",
  UV_TOOL_DIR: ".local/share/uv/tools",
  PIPX_HOME: ".local/share/pipx",
  RBENV_ROOT: ".rbenv",
  RUSTUP_HOME: ".rustup",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  SDKMAN_DIR: ".sdkman",
};
const pathVariables = ["JAVA_HOME", "GOROOT", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];
const harmlessVariables = /^(PATH|LANG|LANGUAGE|LC_\w+|TZ|TERM|USER|LOGNAME|SHELL|NO_COLOR)$/;

/** Without these, the owner would be asked about each host that a tool calls to look for updates or to report. */
const quietTools = {
  npm_config_update_notifier: "false",
  npm_config_audit: "false",
  NO_UPDATE_NOTIFIER: "1",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  DO_NOT_TRACK: "1",
  CHECKPOINT_DISABLE: "1",
  NEXT_TELEMETRY_DISABLED: "1",
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
};

function toolchainVariables(): Record<string, string> {
  const found = [
    ...Object.entries(versionManagers).map(([name, usual]) => [
      name,
      process.env[name] || join(homedir(), usual),
    ]),
    ...pathVariables.map((name) => [name, process.env[name]]),
  ];
  return Object.fromEntries(found.filter(([, path]) => path && existsSync(path)));
}

/** What a sandbox gets of the worker's environment. */
export function visibleVariables({ passEnv }: Config, environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const passed = Object.entries(environment).filter(
    ([name]) => harmlessVariables.test(name) || passEnv.includes(name),
  );
  return { ...quietTools, ...toolchainVariables(), ...Object.fromEntries(passed) };
}

export interface Visible {
  /** Real paths. */
  paths: string[];
  /** The other names by which some of them are known, each with its real path. */
  links: Record<string, string>;
}

/** What every sandbox may read: the system, the toolchains, the agent's program and what the owner adds. */
export function visibleFiles({ allowRead, args = [], stateDir }: Config, executable: string): Visible {
  const scripts = args.filter((arg) => isAbsolute(arg) && existsSync(arg) && statSync(arg).isFile());
  const programs = [process.execPath, executable, ...scripts].flatMap((path) => [path, realPath(path)]);
  const guessed = [
    ...Object.values(toolchainVariables()),
    ...searchPath().split(delimiter).flatMap(withLibraries),
    ...programs.flatMap(installation),
  ].filter(existsSync);
  // PATH may name the home folder itself, for example, and that is not a toolchain.
  const personal = [homedir(), tmpdir(), stateDir].map(realPath);
  const toolchains = guessed.filter((path) => !personal.some((folder) => isInside(realPath(path), folder)));
  const names = [...system, ...toolchains, ...allowRead].filter(existsSync);
  const links = outermost(names).filter((name) => realPath(name) !== name);
  return {
    paths: outermost(names.map(realPath)),
    links: Object.fromEntries(links.map((name) => [name, realPath(name)])),
  };
}

/** Programs in PREFIX/bin load the rest of themselves from beside it. */
function withLibraries(folder: string): string[] {
  if (basename(folder) !== "bin") return [folder];
  return ["bin", "lib", "libexec", "include", "pyvenv.cfg"].map((name) => join(dirname(folder), name));
}

function installation(program: string): string[] {
  const packages = program.match(/^.*?\/node_modules(?=\/)/)?.[0];
  if (packages) return [packages];
  return basename(dirname(program)) === "bin" ? withLibraries(dirname(program)) : [program];
}

function outermost(paths: string[]): string[] {
  const distinct = [...new Set(paths)];
  return distinct.filter((path) => !distinct.some((outer) => outer !== path && isInside(outer, path)));
}

/** What no sandbox may read, even inside a folder that it may. An agent could lift its sandbox with some. */
export function hiddenPaths({ file, mailboxConfig, stateDir, hide }: Config): string[] {
  return [...new Set([file, mailboxConfig, stateDir, ...hide, ...localSecrets()].map(realPath))];
}

/** What must be covered besides, if it lies in one of the folders that a sandbox is shown. */
export function sensitivePaths(): string[] {
  return [realPath(homedir()), ...systemSecrets, ...listeningSockets()];
}

/** A read-only folder does not stop a connection to a socket in it. macOS names allowed sockets instead. */
function listeningSockets(): string[] {
  if (process.platform !== "linux") return [];
  const paths = new Set(readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*$/gm));
  return [...paths].flatMap((path) => {
    try {
      return statSync(path).isSocket() ? realPath(path) : [];
    } catch {
      // It is gone, or in a folder that this user cannot enter.
      return [];
    }
  });
}
