import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { errorStatuses } from "../../src/contract/errors.ts";
import { startIntray } from "../support/intray.ts";
import { decide } from "../support/tasks.ts";
import { commands, examples, filled, outputOf, pathOf, read, terminal } from "./support.ts";
import { docTables } from "./tables.ts";

/** The guides' two mailboxes, with their credential files in the folder where examples run. */
async function reader() {
  const intray = await startIntray();
  const owner = await intray.person();
  const [planner, reviewer] = [
    await intray.mailbox(owner, "planner"),
    await intray.mailbox(owner, "reviewer"),
  ];
  await intray.pair(planner, reviewer);
  const shell = terminal({ INTRAY_DATA: intray.options.data, TOKEN: planner.token });
  const inHome = (name) => join(shell.env.HOME, name);
  copyFileSync(planner.configFile, inHome("planner.json"));
  copyFileSync(reviewer.configFile, inHome("reviewer.json"));
  for (const name of ["plan.md", "review.md"]) writeFileSync(inHome(name), `# ${name}`);
  return { intray, owner, reviewer, ...shell };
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
    const values = { REVIEWER_ID: reviewer.id, "http://127.0.0.1:7411": intray.url };

    for (const command of commands(page)) {
      const printed = JSON.parse((await run(filled(command, values))) || "{}");
      const task = printed.task ?? printed;
      values.TASK_ID = task.task_id ?? task.taskId ?? values.TASK_ID;
      values.INVITATION = printed.invitation;
      if (task.status === "awaiting_approval") await decide(owner, task, "approved");
    }
  },
);

test("the client's example prints its result", async () => {
  const { env, startScript } = await reader();
  const program = `process.chdir(${JSON.stringify(env.HOME)});\n${examples("api.md", "js")[0]}`;
  expect(await outputOf(startScript(program))).toBe("completed The budget.\n");
});
