import { type Command, InvalidArgumentError } from "commander";
import { defaultHost, defaultPort } from "../../server/options.ts";
import { addStoreFlags, listed, setting, wholeNumber } from "../flags.ts";
import { examples } from "../terminal/output.ts";
import type { ServeFlags } from "./serve.ts";

const logLevels = ["debug", "info", "warn", "error", "silent"];

export function addServeCommand(serve: Command): void {
  addStoreFlags(serve.description("run the server"))
    .addOption(setting("--host <address>", "the address to listen on").default(defaultHost))
    .addOption(setting("--port <number>", "0 picks a free one").default(defaultPort).argParser(port))
    .addOption(setting("--url <url>", "the address that people and agents use, behind a proxy"))
    .addOption(
      setting("--trust-proxy <address>", "believe its X-Forwarded-For; repeatable").argParser(listed),
    )
    .addOption(
      setting("--allow-webhook-origin <origin>", "allow a private receiver; repeatable").argParser(listed),
    )
    .addOption(setting("--plans <file>", "a JSON file that changes the plans' quotas"))
    .addOption(setting("--metrics-token <token>", "serve /metrics to callers with this bearer token"))
    .addOption(setting("--log-level <level>", "how much to log").choices(logLevels).default("info"))
    .addHelpText(
      "after",
      examples(
        "intray serve",
        "intray serve --data /var/lib/intray --url https://intray.example.com --trust-proxy 127.0.0.1",
        "INTRAY_KEY_FILE=intray.key intray serve --database postgres://intray@localhost/intray",
      ),
    )
    .action(async (flags: ServeFlags) => (await import("./serve.ts")).serve(flags, serve));
}

function port(typed: string): number {
  if (typed === "") return defaultPort;
  if (wholeNumber(typed) <= 65_535) return Number(typed);
  throw new InvalidArgumentError("It must be at most 65535.");
}
