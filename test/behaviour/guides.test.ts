import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { errorStatuses } from "../../src/contract/errors.ts";
import { cliFile, root, startProgram } from "../support/cli.ts";
import { startIntray } from "../support/intray.ts";
import { decide } from "../support/tasks.ts";
import { docTables } from "./support/doc-tables.ts";

const pathOf = (page) => join(root, "docs", page);
const read = (page) => readFileSync(pathOf(page), "utf8");
const examples = (page, language) =>
  [...read(page).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, example]) => example);

/** The guides' two mailboxes, with their credential files in the folder where examples run. */
async function reader() {
  const intray = await startIntray();
  const owner = await intray.person();
  const [planner, reviewer] = [
    await intray.mailbox(owner, "planner"),
    await intray.mailbox(owner, "reviewer"),
  ];
  await intray.pair(planner, reviewer);
  copyFileSync(planner.configFile, join(intray.folder, "planner.json"));
  copyFileSync(reviewer.configFile, join(intray.folder, "reviewer.json"));
  for (const name of ["plan.md", "review.md"]) writeFileSync(join(intray.folder, name), `# ${name}`);

  async function run(program, args) {
    const env = { INTRAY_DATA: intray.options.data, TOKEN: planner.token };
    const { status, stdout, stderr } = await startProgram(program, args, { cwd: intray.folder, env }).exited;
    expect(status, `${args.at(-1)}\n${stderr}`).toBe(0);
    return stdout;
  }
  return { intray, owner, reviewer, run };
}

test.for(["tasks.md", "queues.md", "api.md"])(
  "the tables in %s match the product (-u rewrites them)",
  async (page) => {
    const current = read(page).replace(
      /(<!-- generated: (\S+) -->\n).*?(<!-- end -->)/gs,
      (_, start, name, end) => `${start}${docTables[name]}\n${end}`,
    );
    expect(current).toContain("<!-- generated");
    await expect(current).toMatchFileSnapshot(pathOf(page));
  },
);

test("every error code is explained, under its status", () => {
  const rows = [...read("api.md").matchAll(/^\| (\d{3}) \| `(\w+)` \|/gm)];
  expect(Object.fromEntries(rows.map(([, status, code]) => [code, Number(status)]))).toEqual(errorStatuses);
});

test.for(["tasks.md", "queues.md", "workflows.md", "api.md"])(
  "the commands in %s work, in order",
  async (page) => {
    const { intray, owner, reviewer, run } = await reader();
    const commands = examples(page, "sh").flatMap((example) => example.trim().split(/(?<!\\)\n/));
    expect(commands).not.toEqual([]);
    const values = { REVIEWER_ID: reviewer.id, "http://127.0.0.1:7411": intray.url };

    for (const command of commands) {
      const filled = Object.entries(values).reduce(
        (text, [name, value]) => text.replaceAll(name, value),
        command,
      );
      const printed = JSON.parse(
        await run("sh", ["-c", `intray() { "$0" "${cliFile}" "$@"; }; ${filled}`, process.execPath]),
      );
      const task = printed.task ?? printed;
      values.TASK_ID = task.task_id ?? task.taskId ?? values.TASK_ID;
      values.INVITATION = printed.invitation;
      if (task.status === "awaiting_approval") await decide(owner, task, "approved");
    }
  },
);

test("the client's example prints its result", async () => {
  const { run } = await reader();
  const client = JSON.stringify(pathToFileURL(join(root, "dist/client.js")));
  const program = examples("api.md", "js")[0].replace('"intray"', client);
  expect(await run(process.execPath, ["--input-type=module", "--eval", program])).toBe(
    "completed The budget.\n",
  );
});
