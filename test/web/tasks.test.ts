import { describe, expect, test } from "vitest";
import { DAY, HOUR, SECOND } from "../../src/contract/limits.ts";
import { ask, button, deafen, link, region, screenNames, see, site } from "./site.ts";

const titles = (within) => within.locator(".task-row-title").allTextContents();

describe.each(screenNames)("a task on a %s", (screen) => {
  test("is created, extended, answered and cancelled", async () => {
    const { page, requester, worker, read, report } = await site(screen);
    await page.goto(`/mailboxes/${requester.id}`);
    await link(page, "Open tasks and approvals").click();
    await link(page, "Create task").click();
    await page.getByLabel("Title").fill("Review the plan");
    await page.getByLabel("Request", { exact: true }).fill("Is it sound?");
    await button(page, "Create task").click();
    await see(page, "Waiting for worker");
    const [task] = (await worker.listTasks()).tasks;
    expect(task).toMatchObject({ title: "Review the plan", requester_id: requester.id });
    expect(Date.parse(task.expires_at) - Date.parse(task.created_at)).toBe(DAY);

    await ask(page, "Extend", "Extend");
    await see(page, "extended the deadline");
    expect(Date.parse((await read(task)).expires_at) - Date.parse(task.expires_at)).toBe(HOUR);

    await report(task, "start", { progress: 40 });
    await report(task, "request_input", { note: "Which region?", options: ["Europe", "Asia"] });
    await button(page, "Asia").click();
    await see(page, "answered");
    expect((await read(task)).question.answer).toBe("Asia");
    expect(await page.getByRole("progressbar").getAttribute("value")).toBe("40");

    await ask(page, "Request cancellation", "Ask the worker to stop", { Reason: "Plans changed" });
    await see(page, "Cancellation requested");
    await ask(page, "Stop waiting", "Stop waiting");
    await see(page, "never confirmed that it stopped");
    expect(await read(task)).toMatchObject({ status: "cancelled", unconfirmed: true });
  });

  test("is run again, then given up, when its worker goes silent", async () => {
    const { page, intray, start, report, read, open } = await site(screen);
    const task = await start("Migrate", { lease_seconds: 60 });
    await open(task);
    await intray.advance(61 * SECOND);
    await ask(page, "Run again", "Run again");
    await see(page, "Waiting for worker");

    await report(task, "start", { lease_seconds: 60, attempt: 2 });
    await intray.advance(61 * SECOND);
    await ask(page, "Give up", "Give up", { Note: "Doing it by hand" });
    await see(region(page, "Why it did not finish"), "Doing it by hand");
    expect(await read(task)).toMatchObject({ status: "failed", attempt: 2 });
  });
});

test("a worker's progress that the page has not shown yet stops neither extending nor cancelling", async () => {
  const { page, start, report, read, open } = await site();
  const task = await start("Busy");
  await deafen(page);
  await open(task);
  await see(page, "started work");

  await report(task, "progress", { progress: 10 });
  await ask(page, "Extend", "Extend");
  await see(page, "extended the deadline");
  await report(task, "progress", { progress: 20 });
  await ask(page, "Request cancellation", "Ask the worker to stop");
  await see(page, "Cancellation requested");
  expect(Date.parse((await read(task)).expires_at) - Date.parse(task.expires_at)).toBe(HOUR);
});

test("home shows a long job that has just finished, however many were made after it", async () => {
  const { page, intray, start, report } = await site();
  const overnight = await start("Overnight");
  for (let n = 0; n < 45; n++) await report(await start(`Step ${n}`), "complete", { result: "Done" });
  await intray.advance(SECOND);
  await report(overnight, "complete", { result: "Done" });
  await page.goto("/");
  await see(region(page, "Just finished"), "Overnight");
  expect((await titles(region(page, "Just finished"))).slice(0, 2)).toEqual(["Overnight", "Step 44"]);
});

test("home updates live, counts in the title, and recovers when the connection comes back", async () => {
  const { page, start, report, propose } = await site();
  await report(await start("Old job"), "complete", { result: "Done" });
  await start("Long job");
  await page.goto("/");
  await see(page, "Nothing needs you");
  expect(await titles(region(page, "Running"))).toEqual(["Long job"]);
  expect(await titles(region(page, "Just finished"))).toEqual(["Old job"]);

  await propose("First", "Publish");
  await expect.poll(() => page.title(), { timeout: 10_000 }).toBe("(1) Needs you · Intray");

  await page.route("**/v1/**", (route) => route.abort());
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await see(page, "Reconnecting");
  await report(await start("Second"), "request_input", { note: "Which?" });
  await page.unroute("**/v1/**");
  await page.evaluate(() => window.dispatchEvent(new Event("online")));
  await see(region(page, "Waiting for you"), "Second");
  expect(await titles(region(page, "Waiting for you"))).toEqual(["First", "Second"]);
  expect(await page.getByText("Reconnecting").count()).toBe(0);
});

test("points out work that has been silent or unclaimed for long", async () => {
  const { page, intray, create, start } = await site();
  await create("Nobody came");
  await start("Went quiet");
  await intray.advance(2 * HOUR);
  await page.clock.setFixedTime(intray.clock.now());
  await page.goto("/");
  await see(region(page, "Waiting for you"), "Unclaimed for 2 h");
  await see(region(page, "Waiting for you"), "Silent for 2 h");
});

test("a row stays under a finger while new work arrives", async () => {
  const { page, start, propose } = await site();
  const task = await start("Aimed at");
  await page.goto("/");
  await link(page, "Aimed at").hover();
  await page.mouse.down();
  await propose("Newcomer", "Publish");
  await expect.poll(() => page.title(), { timeout: 10_000 }).toMatch(/^\(1\)/);
  await page.mouse.up();
  await page.waitForURL(`**/tasks/${task.task_id}`);
});

test("the list pages and filters through its address, and works from the keyboard", async () => {
  const { page, create, propose, read } = await site();
  const task = await propose("Decide me", "Publish");
  for (let number = 1; number <= 51; number++) await create(`Task ${number}`);
  await page.goto("/");
  await see(page, "Decide me");
  await page.keyboard.type("gt");
  await link(page, "Older").click();
  await link(page, "Newer").waitFor();
  await page.reload();
  await see(page, "Decide me");
  expect(await titles(page)).toEqual(["Task 1", "Decide me"]);
  await link(page, "Newer").click();
  await see(page, "Task 51");
  expect(await titles(page)).toHaveLength(50);

  await button(page, "Board").click();
  await see(region(page, "Held up"), "Decide me");
  await see(region(page, "Waiting"), "20+");

  await button(page, "List").click();
  await page.getByLabel("Status").selectOption("awaiting_approval");
  expect(new URL(page.url()).search).toBe("?status=awaiting_approval");
  await page.reload();
  await see(page, "Decide me");
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await button(page, "Approve this request").click({ trial: true });
  for (const key of ["Tab", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await region(page, "Approved").waitFor();
  expect((await read(task)).approval.status).toBe("approved");
});

test("older history loads on request", async () => {
  const { page, start, worker, open } = await site();
  const task = await start("Chatty");
  for (let revision = 2; revision < 70; revision++) {
    await worker.updateTask({ task_id: task.task_id, revision, action: "progress" });
  }
  await open(task);
  await button(page, "Show earlier history").click();
  await see(page, "created the task");
  expect(await region(page, "History").getByRole("listitem").count()).toBe(70);
});
