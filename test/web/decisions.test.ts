import { describe, expect, test } from "vitest";
import { button, deafen, region, saved, screenNames, see, site } from "./site.ts";

const decisionsOf = ({ events }) =>
  events.filter(({ actor }) => actor === "owner").map(({ action }) => action);

describe.each(screenNames)("deciding on a %s", (screen) => {
  test("declines with a note, approves the next proposal, and shows the result", async () => {
    const { page, propose, open, read, report } = await site(screen);
    const task = await propose("Release", "Deploy to production");
    await page.goto("/");
    await page.getByRole("link", { name: /Release.*Deploy to production/ }).click();

    await page.getByLabel("Decision note").fill("Use staging");
    await button(page, "Decline").click();
    await see(region(page, "Declined"), "Use staging");
    expect((await read(task)).approval).toMatchObject({ status: "declined", note: "Use staging" });

    await report(task, "request_approval", { note: "Deploy to staging" });
    await see(region(page, "asks for approval"), "Deploy to staging");
    await button(page, "Review the new proposal").click();
    await button(page, "Approve this request").dblclick();
    await see(region(page, "Approved"), "Deploy to staging");
    expect((await read(task)).approval).toMatchObject({ status: "approved", note: null });
    expect(decisionsOf(await read(task))).toEqual(["decline", "approve"]);

    const artifacts = [{ label: "Release notes", url: "https://example.com/notes" }];
    await report(task, "complete", { result: "It is **live**.", artifacts });
    await open(task);
    expect(await region(page, "Result").locator("strong").textContent()).toBe("live");
    await see(region(page, "History"), "Notification stored");
    await page.getByRole("link", { name: "Release notes example.com" }).waitFor();

    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await button(page, "Copy result").click();
    await button(page, "Copied").waitFor();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("It is **live**.");
    expect(String(await saved(page, page.getByRole("button", { name: /^Download result/ })))).toBe(
      "It is **live**.",
    );
  });
});

async function replaceProposal({ owner, report }, task) {
  await owner.decideApproval({ task_id: task.task_id, approval_id: task.approval.id, decision: "declined" });
  await report(task, "request_approval", { note: "Deploy to production" });
}

test("refuses an approval from an out-of-date page, and shows the new proposal", async () => {
  const crew = await site();
  const { page, propose, open, read } = crew;
  const task = await propose("Release", "Deploy to staging");
  await deafen(page);
  await open(task);
  await see(page, "Deploy to staging");
  await replaceProposal(crew, task);

  await button(page, "Approve this request").click();
  await see(region(page, "asks for approval"), "Deploy to production");
  await see(page, "That is not this task's current proposal");
  expect((await read(task)).approval).toMatchObject({ summary: "Deploy to production", status: "pending" });
});

test("a proposal that replaces the one being read cannot be approved until it is acknowledged", async () => {
  const crew = await site("phone");
  const { page, propose, open, read } = crew;
  const task = await propose("Release", "Deploy to staging");
  await open(task);
  await button(page, "Approve this request").click({ trial: true });
  await page.getByLabel("Decision note").fill("Half a thou");
  await replaceProposal(crew, task);

  await see(page, "The proposal changed");
  await button(page, "Approve this request").click({ force: true });
  await see(page, "Your note was not sent: Half a thou");
  expect(await page.getByLabel("Decision note").inputValue()).toBe("");
  await button(page, "Review the new proposal").click();
  await button(page, "Decline").click();
  await region(page, "Declined").waitFor();
  expect(decisionsOf(await read(task))).toEqual(["decline", "decline"]);
});

test("whoever decides second sees what was decided", async () => {
  const { page, owner, propose, open, read } = await site();
  const task = await propose("Release", "Deploy to staging");
  await deafen(page);
  await open(task);
  await page.getByLabel("Decision note").fill("Not today");
  await owner.decideApproval({ task_id: task.task_id, approval_id: task.approval.id, decision: "approved" });

  await button(page, "Decline").click();
  await see(region(page, "Approved"), "already approved");
  await see(page, "Your note was not sent: Not today");
  expect(decisionsOf(await read(task))).toEqual(["approve"]);
});

test("a note survives a failed request and a reload", async () => {
  const { page, propose, open, read } = await site();
  const task = await propose("Release", "Deploy to staging");
  await open(task);
  await page.getByLabel("Decision note").fill("Only after 5 pm");
  await page.route("**/decision", (route) => route.abort());
  await button(page, "Approve this request").click();
  await see(page.getByRole("alert"), "Cannot reach Intray");

  await page.unroute("**/decision");
  await page.reload();
  await button(page, "Approve this request").click();
  await region(page, "Approved").waitFor();
  expect((await read(task)).approval.note).toBe("Only after 5 pm");
});

test("the worker's owner can read a proposal but is offered no decision", async () => {
  const { page, intray, worker, open } = await site();
  const stranger = await intray.mailbox(await intray.person(), "Theirs");
  await intray.pair(stranger, worker);
  const { task_id } = await stranger.createTask({ recipient_id: worker.id, title: "Theirs", request: "Go" });
  await worker.updateTask({ task_id, revision: 1, action: "start" });
  await worker.updateTask({ task_id, revision: 2, action: "request_approval", note: "Publish" });

  await open({ task_id });
  await see(page, "Only the person who owns Theirs can decide");
  expect(await page.getByRole("button", { name: /Approve|Decline|cancellation/ }).count()).toBe(0);
  expect(await page.title()).toBe("Theirs · Intray");
});
