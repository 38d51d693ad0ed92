import { setFlagsFromString } from "node:v8";
import type { Command } from "commander";
import { MINUTE } from "../../contract/limits.ts";
import { parse } from "../../contract/parse.ts";
import { type Plans, plansFile } from "../../contract/plans.ts";
import { createLog } from "../../server/log.ts";
import { defaultHost } from "../../server/options.ts";
import { startServer } from "../../server/server.ts";
import { type StoreOptions, secretFiles } from "../../store/store.ts";
import { hideFromAgents } from "../../worker/local-secrets.ts";
import { readJsonFile } from "../input.ts";
import { currentData } from "../moved-data.ts";
import { aborted, stopSignal } from "../signals.ts";
import { mistake } from "../terminal/failure.ts";
import { paint, print, printsJson, toJson } from "../terminal/output.ts";
import { lines } from "../terminal/text.ts";

export interface ServeFlags {
  host: string;
  port: number;
  url?: string;
  trustProxy?: string[];
  allowWebhookOrigin?: string[];
  plans?: string;
  metricsToken?: string;
  logLevel: string;
}

export async function serve(flags: ServeFlags, command: Command): Promise<void> {
  const store = currentData(command);
  keepWarm();
  const stopping = stopSignal();
  const { url, port, setupUrl, services, close } = await startServer({
    ...store,
    // To Node an empty host means every address, which an unset variable must never bring about.
    host: flags.host.trim() || defaultHost,
    port: flags.port,
    url: flags.url,
    trustProxy: flags.trustProxy,
    allowWebhookOrigins: flags.allowWebhookOrigin,
    plans: flags.plans ? await readPlans(flags.plans) : undefined,
    metricsToken: flags.metricsToken || undefined,
    log: createLog(flags.logLevel),
  });
  hideFromAgents(secretFiles(store));
  // One line, so that a script can read it while the server goes on.
  print(printsJson() ? toJson({ url, port, setup_url: setupUrl }, 0) : welcome(url, store, setupUrl));
  const { outdated } = services;
  await Promise.race([aborted(stopping), aborted(outdated)]);
  await close();
  if (outdated.aborted) throw mistake(`The server has stopped. ${outdated.reason}`);
}

/**
 * After 8 quiet seconds V8 shrinks its heap, and with it drops compiled code that takes about a second of
 * processor time to make again. Agents work in bursts, so let it wait for a longer lull.
 */
function keepWarm(): void {
  setFlagsFromString(`--gc-memory-reducer-start-delay-ms=${2 * MINUTE}`);
}

function welcome(url: string, { data, database }: StoreOptions, setupUrl?: string): string {
  return lines(
    `Intray is running at ${paint("bold", url)}`,
    paint("dim", `Its data is in ${database ? "PostgreSQL" : data}. Ctrl+C stops it.`),
    setupUrl && `\nOpen this link to make your account. It works once.\n\n  ${paint("cyan", setupUrl)}\n`,
  );
}

async function readPlans(file: string): Promise<Plans> {
  const written = await readJsonFile(file);
  try {
    return parse(plansFile, written);
  } catch (error) {
    throw mistake(`${file}: ${(error as Error).message}`);
  }
}
