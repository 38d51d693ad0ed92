import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { confirmCode } from "../cli/support.ts";
import { root, runCli } from "../support/cli.ts";
import { startIntray, team } from "../support/intray.ts";
import { commands, read, terminal } from "./support.ts";

test("the command line's page runs from top to bottom", { timeout: 180_000 }, async () => {
  const { env, run } = terminal({ INTRAY_DATA: (await startIntray()).options.data });
  writeFileSync(join(env.HOME, "plan.md"), "Ship it.");
  const placeholders = {
    TASK_ID: /"task_?id": "(\w+)"/gi,
    CREDENTIAL_ID: /"credential_id": "(\w+)"/g,
    INVITATION: /"invitation": "(.+)"/g,
  };
  let printed = "";

  for (const written of commands("cli.md")) {
    const [, name, value] = written.match(/^export (\w+)=(.*)/) ?? [];
    if (name) env[name] = value;
    const line = written.replace(/\b[A-Z_]+\b/g, (word) =>
      word in placeholders ? [...printed.matchAll(placeholders[word])].at(-1)[1] : word,
    );
    printed += await run(line);
  }
  expect(printed).toContain('"result": "It needs a rollback step."');
});

test("each way to connect works", async () => {
  const { intray, owner, worker } = await team();
  const { start } = terminal({ INTRAY_URL: intray.url });
  const registered = [];
  for (const line of commands("connect.md")) {
    const { status, stdout, stderr } = await confirmCode(start(line), owner, worker.id);
    expect(status, stderr).toBe(0);
    registered.push(JSON.parse(stdout).registered);
  }
  expect(registered).toEqual([false, true, true, true, true]);
});

test("every command and flag that a page or an example in the help names exists", {
  timeout: 180_000,
}, async () => {
  const helps = new Map();
  async function helpFor(path) {
    if (!helps.has(path)) helps.set(path, (await runCli([...path.split(" ").slice(1), "--help"])).stdout);
    return helps.get(path);
  }

  async function check(source, text) {
    const commands = text.replaceAll("\\\n", " ").matchAll(/(?:^ *|[`|] ?|\$\()intray ([a-z-][^`|;)#\n]*)/gm);
    for (const [, command] of commands) {
      const words = command
        .replace(/"[^"]*"|'[^']*'/g, "TEXT")
        .trim()
        .split(/\s+/);
      let path = "intray";
      for (const [index, word] of words.entries()) {
        const offered = (await helpFor(path)).match(/^Commands:\n((?: .*\n)+)/m)?.[1];
        if (!offered || !/^[a-z][\w-]*$/.test(word) || words[index - 1]?.startsWith("--")) continue;
        expect(offered, `${source}: intray ${command}`).toMatch(new RegExp(`^  ${word} `, "m"));
        path += ` ${word}`;
      }
      for (const flag of words.filter((word) => /^--\w/.test(word))) {
        const declared = new RegExp(`^  (-h, )?${flag.split("=")[0]} `, "m");
        expect(await helpFor(path), `${source}: intray ${command}`).toMatch(declared);
      }
    }
  }

  const pages = ["", "docs", "examples", "skills/intray"].flatMap((folder) =>
    readdirSync(join(root, folder)).flatMap((name) => (name.endsWith(".md") ? join(folder, name) : [])),
  );
  for (const page of pages) await check(page, readFileSync(join(root, page), "utf8"));
  for (const [path, help] of helps) await check(`${path} --help`, help.split("Examples:")[1] ?? "");
  expect([...helps.keys()]).toContain("intray mailbox task create");

  const ownFlags = (await helpFor("intray serve")).split("-h, --help")[0].match(/(?<=^ {2})--[\w-]+/gm);
  expect(
    read("cli.md")
      .match(/## Serve.*## Admin/s)[0]
      .match(/(?<=^\| `)--[\w-]+/gm),
  ).toEqual(ownFlags);
});
