import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { scratchFolder } from "./intray.ts";

export const root = resolve(import.meta.dirname, "../..");
export const cliFile = join(root, "dist/intray.js");

// `npm test` builds first. This is for running one test file after an edit.
const modified = (file) => statSync(file).mtimeMs;
const sources = readdirSync(join(root, "src"), { recursive: true }).map((file) => join(root, "src", file));
if (!existsSync(cliFile) || Math.max(...sources.map(modified)) > modified(cliFile)) {
  execFileSync("npx", ["vite", "build", "--logLevel", "error", "--no-emptyOutDir"], { cwd: root });
}

/** An environment with a throwaway home, and none of the developer's own settings. */
export function cleanEnvironment(variables = {}) {
  return { PATH: process.env.PATH, HOME: variables.HOME ?? scratchFolder(), NO_COLOR: "1", ...variables };
}

/**
 * Starts a program, which is killed after the test. Standard input gets `input` and is closed, unless
 * `input` is null. `exited` gives {status, signal, stdout, stderr}.
 */
export function startProgram(program, args, { input = "", env = {}, cwd = scratchFolder() } = {}) {
  const child = spawn(program, args.map(String), { cwd, env: cleanEnvironment(env) });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
      child.emit("output");
    });
  }
  child.stdin.on("error", () => {});
  if (input !== null) child.stdin.end(input);
  const exited = once(child, "close").then(([status, signal]) => ({ status, signal, ...output }));
  onTestFinished(() => (child.kill("SIGKILL") ? exited : undefined));

  return {
    child,
    output,
    exited,
    /** Waits until the program has printed something that matches, and gives the match. */
    async printed(pattern, stream = "stdout") {
      for (let ended = false; ; ended = (await Promise.race([once(child, "output"), exited])).length !== 0) {
        const match = output[stream].match(pattern);
        if (match) return match;
        if (ended) throw new Error(`It ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
      }
    },
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}

/** Starts the built command. With `terminal`, it runs on one, and all that it prints arrives as stdout. */
export function startCli(args, { terminal = false, ...options } = {}) {
  if (!terminal) return startProgram(process.execPath, [cliFile, ...args], options);
  const words = [process.execPath, cliFile, ...args].map(
    (word) => `'${String(word).replaceAll("'", "'\\''")}'`,
  );
  const line = `stty cols 120 rows 40 -onlcr; exec ${words.join(" ")}`;
  const script =
    process.platform === "linux" ? ["-qec", line, "/dev/null"] : ["-q", "/dev/null", "sh", "-c", line];
  return startProgram("script", script, { input: null, ...options });
}

export function runCli(args, options = {}) {
  return startCli(args, options).exited;
}

/** Runs a command that must succeed, and gives the JSON that it printed. */
export async function cliJson(args, options = {}) {
  const { status, stdout, stderr } = await runCli(args, options);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Runs a command that must fail cleanly, and gives its message. */
export async function cliFailure(args, options = {}) {
  const { status, stdout, stderr } = await runCli(args, options);
  expect({ status, stdout }, stderr).toEqual({ status: 1, stdout: "" });
  expect(stderr).not.toMatch(/\n\s+at /);
  return stderr;
}

/** `intray serve` on a free port, unless `args` give one. Adds `url`, `port` and `setup_url` to `startCli`'s. */
export async function serveCli(args = [], options = {}) {
  const server = startCli(["serve", "--port", "0", ...args], options);
  return { ...server, ...JSON.parse((await server.printed(/^(.*)\n/))[1]) };
}
