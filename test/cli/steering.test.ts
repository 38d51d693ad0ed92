import { expect, test } from "vitest";
import { cliJson, runCli, startCli } from "../support/cli.ts";
import { team } from "../support/intray.ts";
import { reread, update, workingTask } from "../support/tasks.ts";

test("a task is followed, corrected and retried from the terminal", async () => {
  const people = await team();
  const { intray, requester, worker } = people;
  const { task_id } = await workingTask(people);
  const task = (...args) => ["task", "--config", requester.configFile, ...args];
  const say = (kind, text) => worker.appendLog({ task_id, entries: [{ kind, text }] });
  await say("message", "Reading \u001b[2Jthe plan");

  const following = startCli(task("log", task_id, "--follow"));
  await expect.poll(() => intray.services.waits.count, { timeout: 20_000 }).toBe(1);
  await cliJson(task("comment", task_id, "Be brief"));
  await say("command", "npm test");
  await update(worker, await reread(people, { task_id }), "fail");
  const { status, stdout } = await following.exited;
  expect(status).toBe(0);
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).kind),
  ).toEqual(["message", "command"]);

  const shown = (await runCli(task("log", task_id), { terminal: true })).stdout;
  expect(shown).toMatch(/message.*Reading .*the plan.*command.*npm test/s);
  expect(shown).not.toContain("\u001b[2J");
  expect((await reread(people, { task_id })).comments).toMatchObject([{ text: "Be brief" }]);
  expect(await cliJson(task("retry", task_id))).toMatchObject({ retry_of: task_id, status: "submitted" });
});
