import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { cliFailure, cliJson, runCli, startCli } from "../support/cli.ts";
import { scratchFolder } from "../support/intray.ts";

/** `intray mailbox` as one agent, in a folder of its own. */
export function shellOf({ configFile }) {
  const cwd = scratchFolder();
  const bound =
    (run) =>
    (args, options = {}) =>
      run(["mailbox", "--config", configFile, ...args], { cwd, ...options });
  return {
    cwd,
    json: bound(cliJson),
    failure: bound(cliFailure),
    run: bound(runCli),
    start: bound(startCli),
    /** What a person sees on a terminal. */
    seen: async (args) => (await bound(runCli)(args, { terminal: true })).stdout,
    /** Saves bytes, text or JSON, and gives the name back. */
    save(name, content) {
      const isRaw = typeof content === "string" || content instanceof Uint8Array;
      writeFileSync(join(cwd, name), isRaw ? content : JSON.stringify(content, undefined, 2));
      return name;
    },
  };
}

/** Plays the owner's part in a running `intray connect`. */
export async function confirmCode(connecting, owner, mailbox_id) {
  const [, code] = await connecting.printed(/confirm the code (\S+)/, "stderr");
  await owner.confirmConnection({ code, mailbox_id });
  return connecting.exited;
}
