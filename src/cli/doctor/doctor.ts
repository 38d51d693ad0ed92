import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import type { StoreOptions } from "../../store/store.ts";
import { checkWorker } from "../../worker/check.ts";
import { type Finding, problem } from "../../worker/finding.ts";
import { savedCredentials, serverUrl } from "../credential.ts";
import { defaultUrl, storeOptions } from "../flags.ts";
import { readJsonFile } from "../input.ts";
import { paint, show } from "../terminal/output.ts";
import { lines, safeLine } from "../terminal/text.ts";
import { configFile } from "../worker/files.ts";
import { checkCredential, checkServer } from "./remote.ts";

interface Subject {
  subject: string;
  /** Throws if it finds a problem that prevents any further check. */
  check(): AsyncIterable<Finding>;
}

const marks = { ok: ["green", "✓"], warning: ["yellow", "!"], problem: ["red", "✗"] } as const;

export async function doctor(
  targets: string[],
  { config = [], url = [] }: { config?: string[]; url?: string[] },
  command: Command,
): Promise<void> {
  const store = storeOptions(command);
  const namesData = ["data", "database"].some((flag) => command.getOptionValueSource(flag) === "cli");
  const named = [
    ...(namesData ? [data(store)] : []),
    ...url.map(server),
    ...[...targets, ...config].map((target) => subjectOf(target, store)),
  ];
  const checks = await Promise.all((named.length > 0 ? named : onThisMachine(store)).map(examine));
  const healthy = checks.every(({ findings }) => findings.every(({ level }) => level !== "problem"));
  show({ healthy, checks }, () =>
    checks.map(({ subject, findings }) => describe(subject, findings)).join("\n\n"),
  );
  if (!healthy) process.exitCode = 1;
}

function onThisMachine(store: StoreOptions): Subject[] {
  const { INTRAY_MAILBOX_CONFIG, INTRAY_WORKER_CONFIG, INTRAY_URL } = process.env;
  const worker = configFile({ config: INTRAY_WORKER_CONFIG });
  const files = [
    ...(INTRAY_MAILBOX_CONFIG ? [resolve(INTRAY_MAILBOX_CONFIG)] : []),
    ...savedCredentials(),
    ...(INTRAY_WORKER_CONFIG || existsSync(worker) ? [worker] : []),
  ];
  const found = [
    ...(store.database || existsSync(store.data) ? [data(store)] : []),
    ...[...new Set(files)].map(file),
  ];
  return found.length > 0 ? found : [server(INTRAY_URL || defaultUrl)];
}

function subjectOf(target: string, { key, keyFile }: StoreOptions): Subject {
  const found = statSync(target, { throwIfNoEntry: false });
  if (found?.isDirectory()) return data({ data: resolve(target), key, keyFile });
  return !found && /:(\/\/|\d+$)/.test(target) ? server(target) : file(target);
}

function server(url: string): Subject {
  return {
    subject: url,
    async *check() {
      yield* checkServer(serverUrl(url));
    },
  };
}

function data(store: StoreOptions): Subject {
  return {
    subject: store.database ? "The PostgreSQL database" : store.data,
    async *check() {
      yield* (await import("./data.ts")).checkData(store);
    },
  };
}

function file(path: string): Subject {
  return {
    subject: path,
    async *check() {
      const written = await readJsonFile(path);
      yield* "mailboxConfig" in written || "agent" in written
        ? await checkWorker(path)
        : checkCredential(path);
    },
  };
}

async function examine({ subject, check }: Subject): Promise<{ subject: string; findings: Finding[] }> {
  const findings: Finding[] = [];
  try {
    for await (const finding of check()) findings.push(finding);
  } catch (error) {
    findings.push(problem(error));
  }
  return { subject, findings };
}

function describe(subject: string, findings: Finding[]): string {
  return lines(
    paint("bold", safeLine(subject)),
    ...findings.map(
      ({ level, message }) => `  ${paint(marks[level][0], marks[level][1])} ${safeLine(message)}`,
    ),
  );
}
