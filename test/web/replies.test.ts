import { expect, test } from "vitest";
import { HOUR, SECOND } from "../../src/contract/limits.ts";
import { ask, button, deafen, inspect, loseReplies, region, see, site } from "./site.ts";

/** Taps a button once it works, and gives the spot. */
async function tap(page, name) {
  await button(page, name).tap({ trial: true });
  const { x, y, width, height } = await button(page, name).boundingBox();
  const spot = [x + width / 2, y + height / 2];
  await page.touchscreen.tap(...spot);
  return spot;
}

/** Taps the same spot again, for longer than any button's pause lasts. */
async function keepTapping(page, spot) {
  for (let taps = 0; taps < 3; taps++) {
    await page.clock.runFor(1.1 * SECOND);
    await page.touchscreen.tap(...spot);
  }
}

const isOnScreen = (locator) =>
  locator.evaluate((element) => {
    const { left, top, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + 4, top + height / 2));
  });

/** Plays a worker that makes its next move the moment that the person has made theirs. */
async function thenAtOnce({ worker, report }, task, action, more) {
  await worker.getTask({ task_id: task.task_id, after_revision: task.revision, wait_seconds: 20 });
  return report(task, action, more);
}

const asking = async ({ start, report }, note, options) =>
  report(await start("Tidy up"), "request_input", { note, options });

const diff = ["--- a/list", "+++ b/list", ...Array.from({ length: 300 }, (_, n) => `+line ${n}`)].join("\n");

test.each([
  ["Approve this request", "one line", ""],
  ["Decline", "one line", ""],
  ["Approve this request", "a long diff", `\n${diff}`],
])("taps where “%s” was do nothing to the next proposal, of %s", async (name, size, rest) => {
  const crew = await site("phone");
  const { page, propose, open, read } = crew;
  const task = await propose("Release", `git push origin feature${rest}`);
  await page.clock.install();
  await open(task);
  const next = thenAtOnce(crew, task, "request_approval", { note: `git push --force origin main${rest}` });
  const spot = await tap(page, name);
  await next;
  await see(page, "The proposal changed");

  await keepTapping(page, spot);
  expect(await isOnScreen(button(page, "Review the new proposal"))).toBe(true);
  await inspect(page, `replaced-${name}-${size}`);
  expect((await read(task)).approval.status).toBe("pending");

  await button(page, "Review the new proposal").tap();
  expect(await isOnScreen(page.getByText("git push --force origin main").first())).toBe(true);
  await inspect(page, `reviewing-${name}-${size}`);
  await button(page, "Decline").tap();
  await see(region(page, "Declined"), "--force");
});

test("a line that changed in the middle of a long proposal is shown first", async () => {
  const crew = await site("phone");
  const { page, propose, open } = crew;
  const task = await propose("Release", diff);
  await open(task);
  const next = thenAtOnce(crew, task, "request_approval", { note: diff.replace("line 150", "rm -rf ~") });
  await tap(page, "Decline");
  await next;
  await button(page, "Review the new proposal").tap();
  const changes = region(page, "What changed");
  expect(await changes.locator("pre").allTextContents()).toEqual(["+line 150\n", "+rm -rf ~\n"]);
  expect(await isOnScreen(changes.getByText("rm -rf"))).toBe(true);
});

test("a long proposal is shown from its start, when it arrives on a scrolled page and after a reload", async () => {
  const { page, owner, propose, report, open } = await site("phone");
  const task = await propose("Release", `First\n${diff}`);
  await owner.decideApproval({ task_id: task.task_id, approval_id: task.approval.id, decision: "declined" });
  await open(task);
  await region(page, "Declined").getByText("+line 299").scrollIntoViewIfNeeded();
  await report(task, "request_approval", { note: `Second\n${diff}` });
  const start = region(page, "asks for approval").getByText("Second");
  expect(await isOnScreen(start)).toBe(true);

  await button(page, "Decline").tap({ trial: true });
  await page.reload();
  await button(page, "Decline").and(page.locator(":not([aria-disabled])")).waitFor();
  expect(await isOnScreen(start)).toBe(true);
});

test("the button that shows a new proposal keeps clear of a finger at the top of the screen", async () => {
  const { page, owner, propose, report, open } = await site("phone");
  const task = await propose("Release", "Deploy to staging");
  await open(task);
  await page.getByRole("heading", { name: "Release" }).tap();
  const title = await page.getByRole("heading", { name: "Release" }).boundingBox();
  await owner.decideApproval({ task_id: task.task_id, approval_id: task.approval.id, decision: "declined" });
  await report(task, "request_approval", { note: "Deploy to production" });
  expect((await button(page, "Review the new proposal").boundingBox()).y).toBeGreaterThan(
    title.y + title.height,
  );
});

test.each([
  ["request_input", { note: "Delete the backups?", options: ["Yes", "No"] }, "Read the new question"],
  ["request_approval", { note: "Delete the backups" }, "Review the new proposal"],
])("taps where a choice was do nothing to the %s that follows", async (action, more, review) => {
  const crew = await site("phone");
  const { page, open, read } = crew;
  const task = await asking(crew, "Run the tests?", ["Yes", "No"]);
  await page.clock.install();
  await open(task);
  const next = thenAtOnce(crew, task, action, more);
  const spot = await tap(page, "Yes");
  const { revision } = await next;
  await button(page, review).waitFor();
  await keepTapping(page, spot);
  await button(page, review).tap();
  expect((await read(task)).revision).toBe(revision);
});

test("a button that opens under the finger waits for longer than a second tap takes", async () => {
  const { page, propose, open, read } = await site("phone");
  const task = await propose("Release", "Deploy to staging");
  await page.clock.install();
  await open(task);
  const { x, y } = await button(page, "Approve this request").boundingBox();
  await page.goto("/tasks/new");
  await page.getByLabel("Title").waitFor();
  await page.clock.pauseAt(Date.now() + HOUR);
  await page.touchscreen.tap(x + 20, y + 20);
  await page.evaluate((url) => history.pushState(null, "", url), task.url);
  await expect.poll(() => page.clock.runFor(10).then(() => button(page, "Decline").count())).toBe(1);

  await page.clock.runFor(SECOND);
  await page.touchscreen.tap(x + 20, y + 20);
  await page.clock.resume();
  await button(page, "Decline").tap();
  await region(page, "Declined").waitFor();
  expect((await read(task)).approval.status).toBe("declined");
});

async function answerFirst({ requester }, { task_id, revision }) {
  await requester.answerTask({ task_id, revision, answer: "Only the unit tests" });
}

test("an answer that is being typed does not pass to the next question, even after a reload", async () => {
  const crew = await site("phone");
  const { page, report, open, read } = crew;
  const task = await asking(crew, "Which tests shall I run?");
  await open(task);
  await page.getByLabel("Your answer").fill("Yes, all of them");
  await answerFirst(crew, task);
  await report(task, "request_input", { note: "Delete the old backups now?" });

  await see(page, "Your answer was not sent: Yes, all of them");
  await button(page, "Read the new question").waitFor();
  await inspect(page, "question-replaced");
  await page.reload();
  await see(page, "Your answer was not sent: Yes, all of them");
  expect(await page.getByLabel("Your answer").inputValue()).toBe("");
  await button(page, "Dismiss").tap();
  await page.getByLabel("Your answer").fill("No");
  await button(page, "Send answer").tap();
  await region(page, "has a question").waitFor({ state: "detached" });
  expect((await read(task)).question).toMatchObject({ text: "Delete the old backups now?", answer: "No" });
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("an answer stays with its question while the task changes in other ways", async () => {
  const crew = await site("phone");
  const { page, worker, open, read } = crew;
  const task = await asking(crew, "Which tests shall I run?");
  await open(task);
  await page.getByLabel("Your answer").fill("All of them");
  await worker.uploadFile({ task_id: task.task_id, name: "tests.txt", content: "unit, web" });
  await see(page, "tests.txt");
  await button(page, "Send answer").tap();
  await see(page, "answered");
  expect((await read(task)).question.answer).toBe("All of them");
});

test("a refused answer says so, although its question has gone", async () => {
  const crew = await site("phone");
  const { page, open } = crew;
  const task = await asking(crew, "Which tests shall I run?", ["All"]);
  await deafen(page);
  await open(task);
  await button(page, "All").waitFor();
  await answerFirst(crew, task);
  await button(page, "All").tap();
  await see(page, "Only the unit tests");
  await see(page.getByRole("alert"), "The task changed before this arrived");
  await inspect(page, "answer-refused");
});

test.each([
  ["an answer", "Your answer", () => {}, answerFirst],
  [
    "a dialog",
    "Reason",
    (page) => button(page, "Request cancellation").tap(),
    ({ report }, task) => report(task, "fail"),
  ],
])("letters typed after the field of %s has vanished are not shortcuts", async (_, field, begin, happen) => {
  const crew = await site("phone");
  const { page, open } = crew;
  const task = await asking(crew, "Which tests shall I run?");
  await open(task);
  await begin(page);
  await page.getByLabel(field).pressSequentially("Be");
  await happen(crew, task);
  await see(page, "was not sent: Be");
  await page.keyboard.type("cause it is urgent?");
  expect(page.url()).toBe(task.url);

  await page.keyboard.press("Escape");
  await page.keyboard.press("c");
  await page.waitForURL("/tasks/new");
});

test("a note on a proposal that was approved elsewhere is shown as not sent", async () => {
  const { page, owner, propose, open } = await site("phone");
  const task = await propose("Release", diff);
  await deafen(page);
  await open(task);
  await page.getByLabel("Decision note").fill("Only after 5 pm");
  await owner.decideApproval({ task_id: task.task_id, approval_id: task.approval.id, decision: "approved" });
  await button(page, "Approve this request").tap();
  await see(region(page, "Approved"), "already approved, so your note cannot be added");
  expect(await isOnScreen(page.getByText("Your note was not sent: Only after 5 pm"))).toBe(true);
  await inspect(page, "note-too-late");
});

test.each([
  ["stays on it", () => {}],
  ["has proposed something else", ({ report }, task) => report(task, "request_approval", { note: "Tag it" })],
])("a decision whose reply is lost shows as sent when the worker %s", async (_, next) => {
  const crew = await site("phone");
  const { page, propose, open, read } = crew;
  const task = await propose("Release", "Deploy to staging");
  await deafen(page);
  await open(task);
  await page.getByLabel("Decision note").fill("Only after 5 pm");
  await page.route(
    "**/decision",
    async (route) => {
      await route.fetch();
      await next(crew, task);
      await page.route("**/decision", (retry) => retry.abort());
      await route.abort();
    },
    { times: 1 },
  );
  await button(page, "Approve this request").tap();
  for (const look of [() => {}, () => page.reload()]) {
    await look();
    await see(region(page, "History"), "Only after 5 pm");
    expect(await page.getByText(/not sent|Cannot reach/).count()).toBe(0);
  }
  expect((await read(task)).events.filter(({ action }) => action === "approve")).toHaveLength(1);
});

test("a dialog about one interruption does not act on the next", async () => {
  const { page, intray, start, report, open, read } = await site("phone");
  const task = await start("Migrate", { lease_seconds: 60 });
  await intray.advance(61 * SECOND);
  await deafen(page);
  await open(task);
  await button(page, "Run again").tap();
  await page.getByLabel("Note").fill("Nothing was written yet");
  await report(task, "progress", { note: "Dropped the old table" });
  await intray.advance(61 * SECOND);
  await page.unroute("**/v1/account/changes*");
  await page.evaluate(() => window.dispatchEvent(new Event("online")));

  await see(page, "Your note was not sent: Nothing was written yet");
  expect(await page.getByRole("dialog").count()).toBe(0);
  expect(await read(task)).toMatchObject({ status: "interrupted", attempt: 1 });
});

test("pressing Extend again after a lost reply extends once", async () => {
  const { page, intray, create, open, read } = await site("phone");
  const task = await create("Slow", { expires_at: new Date(Date.now() + 5 * HOUR).toISOString() });
  await page.clock.setFixedTime(intray.clock.now());
  await open(task);
  const mend = await loseReplies(page, "**/steer");
  const dialog = await ask(page, "Extend", "Extend");
  await see(dialog, "Cannot reach Intray");
  await see(page, "extended the deadline");
  await mend();
  await Promise.all([page.waitForResponse("**/steer"), button(dialog, "Extend").tap()]);
  expect(Date.parse((await read(task)).expires_at) - Date.parse(task.expires_at)).toBe(HOUR);
});
