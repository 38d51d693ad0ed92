import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

export function findProgram(names, moreFolders = []) {
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...moreFolders];
  return folders
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((path) => existsSync(path));
}

export function findChromium() {
  return (
    process.env.INTRAY_TEST_CHROMIUM ??
    findProgram(["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"])
  );
}

/** The path of one of PostgreSQL's server programs, which Debian keeps off PATH. */
export function findPostgres(program = "initdb") {
  const root = "/usr/lib/postgresql";
  const versions = existsSync(root) ? readdirSync(root).sort((a, b) => Number(b) - Number(a)) : [];
  return findProgram(
    [program],
    versions.map((version) => join(root, version, "bin")),
  );
}

export function findPgBouncer() {
  return findProgram(["pgbouncer"], ["/usr/sbin"]);
}

/** The Debian packages that the worker's sandbox and its tests need, each with a program that it brings. */
export const sandboxPackages = {
  bubblewrap: "bwrap",
  socat: "socat",
  iproute2: "ip",
  curl: "curl",
  python3: "python3",
};

export const findSystemProgram = (name) => findProgram([name], ["/usr/sbin", "/sbin"]);

export function missingSandboxPackages() {
  return Object.keys(sandboxPackages).filter((name) => !findSystemProgram(sandboxPackages[name]));
}

/** Installs Debian packages if this is Debian and we are root. */
export function installPackages(packages) {
  if (packages.length === 0 || process.getuid?.() !== 0 || !findProgram(["apt-get"])) return;
  console.log(`Installing ${packages.join(" and ")} with apt-get`);
  const options = {
    stdio: ["ignore", "ignore", "inherit"],
    env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
  };
  execFileSync("apt-get", ["update"], options);
  execFileSync("apt-get", ["install", "--yes", "--no-install-recommends", ...packages], options);
}
