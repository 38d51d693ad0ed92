import { join } from "node:path";
import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DAY, HOUR } from "../../src/contract/limits.ts";
import { plansFile } from "../../src/contract/plans.ts";
import { screens, signedInPage } from "../support/browser.ts";
import { cliJson } from "../support/cli.ts";
import { scratchFolder, startIntray } from "../support/intray.ts";
import { refused } from "../support/tasks.ts";
import { ask, button, deafen, inspect, link, region, see, site, supervise } from "./site.ts";

const detail = (page, name) =>
  region(page, "Details").locator("dl > div").filter({ hasText: name }).locator("dd");

test("a finished task is deleted after a confirmation, and an unfinished one cannot be", async () => {
  const { page, start, report, open, read } = await site("phone");
  const task = await start("Tidy up the release notes");
  await open(task);
  await button(page, "Request cancellation").waitFor();
  expect(await button(page, "Delete").count()).toBe(0);

  await report(task, "complete", { result: "Done" });
  await button(page, "Delete").tap();
  await inspect(page, "delete");
  await button(page, "Back").tap();
  expect((await read(task)).result).toBe("Done");
  expect(await detail(page, "Kept until").count()).toBe(0);

  await ask(page, "Delete", "Delete");
  await see(page, "No tasks yet");
  expect(await refused(read(task))).toBe("task_not_found");
});

test("deleting a task that is gone already is no error", async () => {
  const { page, owner, start, report, open } = await site("phone");
  const task = await report(await start("Tidy up"), "fail");
  await deafen(page);
  await open(task);
  await button(page, "Delete").waitFor();
  await owner.deleteTask({ task_id: task.task_id });
  await ask(page, "Delete", "Delete");
  await see(page, "No tasks yet");
});

test("the deadline reads as paused while the task waits, and as fixed once it is extended", async () => {
  const { page, intray, start, report, open } = await site("phone");
  const task = await start("Release");
  await page.clock.setFixedTime(intray.clock.now());
  await open(task);
  await see(detail(page, "Expires"), "in 24 h or later");
  await report(task, "request_approval", { note: "Deploy" });
  await see(detail(page, "Expires"), "Not while it waits");

  await intray.advance(3 * DAY);
  await page.clock.setFixedTime(intray.clock.now());
  await page.reload();
  await button(page, "Extend").tap();
  await see(page.getByRole("dialog"), "The one that you choose is fixed");
  await inspect(page, "extend");
  await button(page.getByRole("dialog"), "Extend").tap();
  await see(detail(page, "Expires"), /^in 25 h$/);
});

test("plans are shown as this server has them, and a move to one that erases asks first and dates each task", async () => {
  const plans = plansFile.parse({ standard: { retention_days: 30 } });
  const { page, intray, owner, create, report, open } = await site("phone", { plans });
  const deadline = intray.clock.now() + HOUR;
  const task = await report(
    await create("Old job", { expires_at: new Date(deadline).toISOString() }),
    "reject",
  );
  await page.goto("/settings");
  await see(region(page, "Account"), "Tasks are kept until they are deleted");
  await see(region(page, "People"), /^100 tasks.*erased 30 days after their deadline/);
  await region(page, "People").scrollIntoViewIfNeeded();
  await inspect(page, "plans");

  await button(page, "Standard").tap();
  await see(page.getByRole("dialog"), "30 days from now");
  await inspect(page, "plan-move");
  expect((await owner.getAccount()).plan).toBe("max");
  await button(page, "Move").tap();
  await see(region(page, "Account"), "standard plan. Tasks are erased 30 days");

  await open(task);
  const date = detail(page, "Kept until").locator("time");
  expect(Date.parse(await date.getAttribute("datetime"))).toBe(deadline + 30 * DAY);
  await date.scrollIntoViewIfNeeded();
  await inspect(page, "erasure-date");
});

test("after a restore, the owner cancels a task, revokes a credential and releases the rest", async () => {
  const before = await site("phone");
  const asking = await before.propose("Release", "Deploy");
  const [doneSince, waiting] = [await before.create("Done since"), await before.create("Still wanted")];
  const [backup, data] = [join(scratchFolder(), "backup.db"), scratchFolder()];
  await cliJson(["admin", "backup", backup, "--data", before.intray.options.data]);
  await cliJson(["admin", "restore", backup, "--data", data]);
  const { url } = await startIntray({ data });
  const [requester, worker] = [before.requester, before.worker].map(({ token }) =>
    createClient({ url, token }),
  );
  const page = supervise(await signedInPage(url, before.owner, screens.phone));

  await page.goto(`/tasks/${asking.task_id}`);
  await see(page, "cannot go on until you release it");
  await link(page, "Review and release").waitFor();
  await inspect(page, "held-task");
  await link(page, "Review and release").tap();
  await button(page, "Release 3 tasks").waitFor();
  await inspect(page, "hold");

  await link(page, "See unfinished tasks").tap();
  await link(page, /Done since.*Held after a restore/).tap();
  await ask(page, "Request cancellation", "Cancel the task");
  await link(page, "Follow up").waitFor();
  await link(page, "Review and release").tap();
  await ask(page, "Revoke Credential of requester", "Revoke");
  await button(page, "Revoke Credential of requester").waitFor({ state: "detached" });
  expect(await refused(requester.getMailbox())).toBe("unauthenticated");
  expect(await worker.claimTask()).toEqual({ task: null });

  await ask(page, "Release 2 tasks", "Release");
  await region(page, "Restored from a backup").waitFor({ state: "detached" });
  expect((await worker.claimTask()).task.task_id).toBe(waiting.task_id);
  expect((await worker.getTask({ task_id: doneSince.task_id })).status).toBe("cancelled");
  await link(page, /Release.*Needs your decision/).tap();
  await button(page, "Approve this request").tap();
  await region(page, "Approved").waitFor();
});
