import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { expect, test } from "vitest";
import { cliFailure, cliJson, runCli, startCli } from "../support/cli.ts";
import { scratchFolder, team } from "../support/intray.ts";
import { confirmCode } from "./support.ts";

/** A home folder that holds these files, and the command that registers a credential there. */
async function homeWith(files) {
  const { worker } = await team();
  const HOME = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(HOME, name)), { recursive: true });
    fs.writeFileSync(join(HOME, name), content, { mode: 0o750 });
  }
  const env = { HOME, PATH: `${join(HOME, "bin")}:/usr/bin:/bin` };
  return {
    HOME,
    read: (name) => fs.readFileSync(join(HOME, name), "utf8"),
    register: (run, agent, ...args) =>
      run(["connect", "--config", worker.configFile, ...(agent ? ["--agent", agent] : []), ...args], { env }),
  };
}

test("a confirmed code gives a private credential file, and no secret is shown", async () => {
  const { intray, owner, worker } = await team();
  const env = { HOME: scratchFolder() };
  const connect = () =>
    confirmCode(startCli(["connect", "--url", `${intray.url}/tasks`], { env }), owner, worker.id);
  const { stdout, stderr } = await connect();

  const { file } = JSON.parse(stdout);
  expect(file).toBe(join(env.HOME, ".intray/mailboxes/worker.json"));
  expect(fs.statSync(file).mode & 0o777).toBe(0o600);
  expect(stdout + stderr).not.toContain(JSON.parse(fs.readFileSync(file, "utf8")).token);
  expect(JSON.parse((await connect()).stdout).file).toMatch(/worker-2.json$/);
  expect(await cliJson(["mailbox", "--config", file, "identity"])).toMatchObject({ mailbox_id: worker.id });
});

test("a declined code saves nothing", async () => {
  const { intray, owner } = await team();
  const cwd = scratchFolder();
  const connecting = startCli(["connect", "--url", intray.url, "--out", "mine.json"], { cwd });
  await owner.declineConnection({ code: (await connecting.printed(/code (\S+)/, "stderr"))[1] });
  expect(await connecting.exited).toMatchObject({ status: 1, stderr: expect.stringContaining("declined") });
  expect(fs.readdirSync(cwd)).toEqual([]);
});

test("on a terminal it asks which agent to register with", async () => {
  const { read, register } = await homeWith({ "bin/gemini": "" });
  const connecting = register((args, options) => startCli(args, { ...options, terminal: true }));
  await connecting.printed(/Which agent[\s\S]*Another/);
  connecting.child.stdin.write("\r");
  await connecting.printed(/Registered with Gemini CLI/);
  expect(read(".gemini/settings.json")).toContain("mcpServers");
});

const commented =
  '{\n\t// my theme\n\t"theme": "dark", /* keep */\n\t"KEY": {\n\t\t"other": {"a": 1}, // mine\n\t},\n}\n';

test.each([
  [
    "codex",
    ".codex/config.toml",
    '# mine\r\nmodel = "m"\r\n[mcp_servers.other]\r\ncommand = "x" # keep',
    "mcp_servers",
  ],
  ["opencode", ".config/opencode/opencode.jsonc", commented.replace("KEY", "mcp"), "mcp"],
  ["gemini", ".gemini/settings.json", `\ufeff${commented.replace("KEY", "mcpServers")}`, "mcpServers"],
])("%s gains one entry, and keeps all else", async (agent, file, before, key) => {
  const { HOME, read, register } = await homeWith({ "dotfiles/settings": before });
  fs.mkdirSync(dirname(join(HOME, file)), { recursive: true });
  fs.symlinkSync(join(HOME, "dotfiles/settings"), join(HOME, file));
  await register(cliJson, agent, "--print");
  expect(read(file)).toBe(before);

  const { command } = await register(cliJson, agent);
  const after = read("dotfiles/settings");
  const settings = agent === "codex" ? parseToml(after) : parseJsonc(after.replace("\ufeff", ""));
  const { intray, other } = settings[key];
  expect([intray.command, intray.args ?? []].flat()).toEqual(command);
  expect(other).toBeDefined();
  for (const line of before.split("\n")) expect(after).toContain(line);
  expect(fs.statSync(join(HOME, file)).mode & 0o777).toBe(0o750);

  await register(cliJson, agent);
  expect(read(file)).toBe(after);
});

test.each([
  [
    "codex",
    ".codex/config.toml",
    '[mcp_servers.intray]\nurl = "http://127.0.0.1:1"\n',
    "already has a server named",
  ],
  ["codex", ".codex/config.toml", 'mcp_servers = { other = { command = "x" } }\n', "Invalid TOML"],
  ["gemini", ".gemini/settings.json", '{"theme": "dark"', "not valid JSON"],
  ["gemini", ".gemini/settings.json", '{"mcpServers": {"a": {}}, "mcpServers": {}}', "without changing"],
])("a file of %s that cannot take the entry is left alone (%#)", async (agent, file, before, reason) => {
  const { HOME, read, register } = await homeWith({ [file]: before });
  const message = await register(cliFailure, agent);
  expect(message).toContain(reason);
  expect(message).toContain(`Add this to ${join(HOME, file)}`);
  expect(read(file)).toBe(before);
});

test("Claude Code is told through its own command", async () => {
  const { read, register } = await homeWith({
    "bin/claude": '#!/bin/sh\nprintf "%s\\n" "$@" > "$HOME/told"',
  });
  const { command } = JSON.parse((await register(runCli, "claude", "--as", "desk")).stdout);
  expect(read("told").trim().split("\n")).toEqual([
    "mcp",
    "add",
    "--scope",
    "user",
    "desk",
    "--",
    ...command,
  ]);
});
