import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { chmodSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { DAY } from "../../src/contract/limits.ts";
import { describeDiff } from "../../src/contract/proposed-diff.ts";
import { scratchFolder, team } from "../support/intray.ts";
import { attach } from "../support/tasks.ts";
import { button, inspect, link, loseReplies, region, screenshots, see, siteOf } from "./site.ts";

let crew: Awaited<ReturnType<typeof team>>;
const cleanUps = [];
beforeAll(async () => {
  crew = await team({ atEnd: (step) => cleanUps.unshift(step) });
});
afterAll(async () => {
  for (const step of cleanUps) await step();
});

const phone = () => siteOf(crew, "phone");
const append = ({ task_id }, ...entries) => crew.worker.appendLog({ task_id, entries });
const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const median = (figures) => figures.toSorted((one, other) => one - other)[figures.length >> 1];

/** Checks the page with axe. If screenshots are wanted, it does so in both themes, with `subject` in view. */
async function look(page, name, subject) {
  await subject.evaluate((element) => element.scrollIntoView({ block: "start" }));
  for (const colorScheme of screenshots ? ["light", "dark"] : ["light"]) {
    await page.emulateMedia({ colorScheme });
    await inspect(page, `${name}-${colorScheme}`);
  }
}

/**
 * Gives a way to run a step that returns some times. With INTRAY_TEST_FIGURES it prints them, and also the processor
 * time that the page took for each, which other work on the machine does not change.
 */
async function measuring(page) {
  if (!process.env.INTRAY_TEST_FIGURES) return (_name, step) => step();
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () =>
    1000 *
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  return async (name, step) => {
    const before = await busy();
    const times = await step();
    const each = ((await busy()) - before) / times.length;
    const [middle, worst, processor] = [median(times), Math.max(...times), each].map(Math.round);
    console.info(`${name}: median ${middle} ms, worst ${worst} ms, processor ${processor} ms`);
    return times;
  };
}

/** Runs the steps in turn, and gives the milliseconds that each took. */
async function timed(...steps) {
  const times = [];
  for (const step of steps) {
    const start = Date.now();
    await step();
    times.push(Date.now() - start);
  }
  return times;
}

/** The milliseconds from the start of each of several appends until a frame holds its line. */
async function delays(page, task, name) {
  const figures = [];
  for (const text of range(9, (index) => `${name} line ${index}`)) {
    const shown = page.evaluate(async (text) => {
      while (!document.body.textContent.includes(text)) await new Promise(requestAnimationFrame);
      return Date.now();
    }, text);
    const sent = Date.now();
    await append(task, { kind: "message", text });
    figures.push((await shown) - sent);
  }
  return figures;
}

/** The milliseconds that each frame takes while an element is scrolled by `step` pixels a frame. */
const frames = (scroller, step) =>
  scroller.evaluate(async (element, step) => {
    const times = [];
    while (times.length <= 60) {
      element.scrollTop += step;
      times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, index) => time - times[index]);
  }, step);

test("a task is sent for a project, watched, corrected, checked, retried and costed", async () => {
  const { page, intray, requester, worker, report, read, open, start } = await phone();
  await page.goto(`/tasks/new?from=${requester.id}`);
  await page.getByLabel("Title").fill("Fix the totals");
  await page.getByLabel("Request").fill("The cart rounds wrongly.");
  await page.getByLabel("Project").fill("shop");
  await page.getByLabel("Propose a merge").click();
  await look(page, "new-task", page.getByLabel("Request"));
  await button(page, "Create task").click();
  await see(region(page, "Details"), "shop");
  const task = await report({ task_id: page.url().split("/").at(-1) }, "start");
  expect(task).toMatchObject({ project: "shop", merge: true });

  await append(
    task,
    { kind: "plan", text: "1. Find the rounding\n2. Run the tests" },
    { kind: "message", text: "I will <b>look</b> at the cart\u202e first." },
    { kind: "edit", text: "src/cart.ts", step: "1", status: "completed" },
    { kind: "command", text: "npm test", step: "2", status: "running" },
    { kind: "command", text: "npm run dev", step: "3", status: "running" },
  );
  const log = region(page, "Log");
  const tests = log.getByRole("button", { name: "npm test" });
  await see(tests, "Running");
  await see(log, "I will <b>look</b> at the cartU+202E first.");
  await append(
    task,
    { kind: "output", text: "cart.test.ts\nexpected 3, got 2\n", step: "2" },
    { kind: "refusal", text: "The sandbox refused example.com", step: "2" },
    { kind: "command", step: "2", status: "failed" },
  );
  await see(tests, "Failed");
  await see(tests, "2 lines");
  await see(log, "The sandbox refused");
  expect(await log.getByText("expected 3").count()).toBe(0);
  await tests.click();
  await see(log, "expected 3, got 2");
  await look(page, "log", log);

  const comment = page.getByLabel("Comment", { exact: true });
  await comment.fill("Round half to even");
  const restore = await loseReplies(page, "**/comments");
  await button(page, "Send comment").click();
  await see(page, "Cannot reach Intray");
  await restore();
  await page.reload();
  await button(page, "Send comment").click();
  await see(page, "Sent. It is in the history");
  await see(region(page, "History"), "Round half to even");
  expect((await read(task)).comments.map(({ text }) => text)).toEqual(["Round half to even"]);

  await comment.fill("Too late");
  const commit = "0123456789abcdef0123456789abcdef01234567";
  await report(task, "fail", {
    note: "All tests pass, says the agent.",
    branch: "intray/fix-the-totals",
    commit,
    check: { command: "npm test", status: "failed", commit, output: "1 failed, 12 passed" },
    usage: { input_tokens: 12_345, output_tokens: 678 },
  });
  await see(page, "Your comment was not sent: Too late");
  await see(log.getByRole("button", { name: "npm run dev" }), "No outcome");
  const check = region(page, "The worker's check failed");
  expect(await check.textContent()).toMatch(/npm test on commit 0123456789ab.*1 failed, 12 passed$/);
  const details = await region(page, "Details").textContent();
  expect(details).toMatch(
    /Branchintray\/fix-the-totalsCommit0123456789abTokens in12,345Tokens out678Created/,
  );
  await look(page, "failed", page.getByRole("heading", { level: 1 }));
  await look(page, "details", region(page, "Details"));

  await button(page, "Retry").click();
  await link(page, "The earlier task").click();
  await link(page, "Open the retry").waitFor();
  expect(await button(page, "Retry").count()).toBe(0);
  const retry = await read({ task_id: (await read(task)).retried_as });
  await link(page, "Open the retry").click();
  await page.waitForURL(retry.url);

  await page.goto("/mailboxes");
  const rows = () => region(page, "Cost").locator("tbody tr, tfoot tr").allInnerTexts();
  await expect.poll(rows).toEqual([expect.stringMatching(/\t12,345\t678\t–$/), "Total\t12,345\t678\t–"]);
  await intray.advance(DAY);
  await start("Cheap", { usage: { cost_usd: 0.0042 } });
  await see(region(page, "Cost"), "$0.0042");
  expect((await rows())[0]).toMatch(/\t–\t–\t\$0.0042$/);
  await look(page, "costs", region(page, "Cost"));
  await button(page, "By agent").click();
  expect((await rows())[0]).toBe("worker\t12,345\t678\t$0.0042");

  // Someone else who sends work to this worker can comment, and the page does not ask for the log.
  const guest = await intray.person();
  const sender = await intray.mailbox(guest);
  await intray.pair(sender, worker);
  const theirs = await sender.createTask({ recipient_id: worker.id, title: "Theirs", request: "Do it." });
  await worker.updateTask({ task_id: theirs.task_id, revision: theirs.revision, action: "start" });
  await append(theirs, { kind: "message", text: "Reading private files" });
  const { page: guestPage } = await siteOf({ ...crew, owner: guest }, "phone");
  await Promise.all([guestPage.goto(theirs.url), open(theirs)]);
  await see(log, "Reading private files");
  await button(guestPage, "Send comment").waitFor();
  expect(await region(guestPage, "Log").count()).toBe(0);
  expect(await button(page, "Send comment").count()).toBe(0);
});

test("a log of 10,000 lines stays live and smooth, also on a list and in many tabs", async () => {
  const { page, start, open } = await phone();
  const task = await start("Chatty");
  for (let first = 0; first < 10_000; first += 500) {
    const entry = (n) =>
      n % 2
        ? { kind: "command", text: `echo ${n}`, status: "completed" }
        : { kind: "message", text: `Step ${n}. ${"More words. ".repeat(n % 14)}` };
    await append(task, ...range(500, (index) => entry(first + index)));
  }
  const measure = await measuring(page);
  const log = region(page, "Log");
  await measure("Loading the page", () => timed(() => open(task).then(() => see(log, "echo 9999"))));
  const onPage = await measure("A new line on the page", () => delays(page, task, "Page"));
  expect(median(onPage)).toBeLessThan(500);

  // Someone who has scrolled up is not pulled back down.
  const box = log.locator(".log-box");
  await measure("A frame while scrolling", () => frames(box, -60));
  expect(await log.locator(".log-step").count()).toBeLessThan(100);
  await box.evaluate((element) => element.scrollTo(0, 0));
  await see(log, "Step 0.");
  const height = await box.evaluate((element) => element.scrollHeight);
  await append(task, ...range(50, () => ({ kind: "notice", text: "The end" })));
  await expect.poll(() => box.evaluate((element) => element.scrollHeight)).toBeGreaterThan(height + 1000);
  expect(await box.evaluate((element) => element.scrollTop)).toBe(0);
  await button(page, "Go to the end").click();
  await see(log, "The end");

  await page.goto("/tasks");
  await see(link(page, "Chatty"), "The end");
  const onList = await measure("A new line on a list", () => delays(page, task, "List"));
  expect(median(onList)).toBeLessThan(500);
  await look(page, "list", link(page, "Chatty"));

  // Each tab wants two long polls, so three of them would take all of the browser's six connections.
  const small = await start("Quiet");
  await append(small, { kind: "message", text: "Begun" });
  const tabs = await Promise.all(range(3, () => page.context().newPage()));
  // The last is like a window without the focus on plain HTTP, which has no locks and so may never wait.
  await tabs[2].addInitScript("delete Navigator.prototype.locks; document.hasFocus = () => false");
  for (const tab of tabs) {
    await tab.goto(small.url);
    await see(tab, "Begun");
  }
  await tabs[2].getByLabel("Comment", { exact: true }).fill("Still there?");
  await button(tabs[2], "Send comment").click();
  await append(small, { kind: "message", text: "Yes" });
  for (const tab of tabs) {
    await see(region(tab, "History"), "Still there?");
    await see(region(tab, "Log"), "Yes");
  }
  await measure("A new line in a tab that cannot wait", () => delays(tabs[2], small, "Tab"));
});

/** What real git prints for one change of every kind. */
function gitDiff() {
  const folder = scratchFolder();
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args) => execFileSync("git", args, { cwd: folder, env, encoding: "utf8" });
  const write = (files) => {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  };
  const cart = range(120, (index) => `  const item${index + 1} = price(${index + 1});\n`).join("");
  git("init", "--quiet");
  write({ "cart.ts": cart, "old name.md": "Same\n", "run.sh": "ls\n", "gone.sql": "-- a/comment\n" });
  git("add", ".");
  const before = git("write-tree").trim();
  write({
    "cart.ts": cart
      .replace("  const item2 =", "  // One\n  // Two\n  const item2 =")
      .replace("price(100)", "Math.round(price(100) * quantity * rate) /* \u202e */"),
    "logo.png": Buffer.from([0, 1, 2, 3]),
    "naïve.txt": "diff --git a/fake b/fake\r\nNo end",
    "package-lock.json": range(900, (index) => `"package ${index + 1}"\n`).join(""),
    "site.min.js": `${"x".repeat(1499)}tail\n`,
  });
  renameSync(join(folder, "old name.md"), join(folder, "new name.md"));
  chmodSync(join(folder, "run.sh"), 0o755);
  rmSync(join(folder, "gone.sql"));
  symlinkSync("cart.ts", join(folder, "link"));
  git("add", ".");
  return git("diff", "--cached", "--binary", "--find-renames", before);
}

async function proposeDiff({ report }, task, diff) {
  const named = { name: `${hash("sha256", diff).slice(0, 8)}.patch`, sha256: hash("sha256", diff) };
  await attach(crew.worker, task, named.name, diff);
  return report(task, "request_approval", { note: `Merge this commit into main.\n\n${describeDiff(named)}` });
}

test("a diff is read file by file, and comments on its lines go with the decline", async () => {
  const site = await phone();
  const { page, start, open, read } = site;
  const task = await start("Merge the totals");
  await open(await proposeDiff(site, task, gitDiff()));
  const diff = region(page, "Diff");
  const files = diff.getByRole("list", { name: "Changed files" });
  await see(diff, "9 files changed");
  expect(
    (await files.getByRole("button").allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim()),
  ).toEqual([
    "cart.ts 1 hidden character +3 −1",
    "gone.sql deleted −1",
    "link new · symbolic link +1",
    "logo.png new · binary, content not shown",
    "naïve.txt new · has CRLF line endings +2",
    "old name.md → new name.md renamed",
    "package-lock.json new +900",
    "run.sh plain file → executable",
    "site.min.js new +1",
  ]);
  await see(diff, "Not shown above: 901 folded lines, the content of 1 binary file.");
  await see(diff, "U+202E");
  await look(page, "diff-files", region(page, "asks for approval"));
  await button(diff, "Show more of this line (504 characters left)").click();
  await see(diff, "xtail");
  await files.getByText("package-lock.json").click();
  await button(diff, "Show more lines (501 left)").click();

  for (const [line, text] of [
    ["line 700", "Why this package?"],
    ["line 102", "Round once,\nat the end."],
    ["removed line 100", "Keep this."],
  ]) {
    await button(diff, `Comment on ${line}`).first().click();
    await page.keyboard.insertText(text);
  }
  await page.reload();
  expect(await page.getByLabel("Your comment on line 700", { exact: true }).inputValue()).toBe(
    "Why this package?",
  );
  await diff.getByRole("button", { name: "package-lock.json", expanded: true }).click();
  await look(page, "diff-lines", diff.locator(".diff-files"));

  const note = page.getByLabel("Decision note");
  await button(page, "Decline").click({ trial: true });
  expect(await button(page, "Approve this request").isDisabled()).toBe(true);
  await note.fill("é".repeat(8100));
  await see(page, "A note may be at most 16 KiB");
  expect(await button(page, "Decline").isDisabled()).toBe(true);
  await note.fill("Nearly.");
  await look(page, "diff-decision", diff.getByText("Not shown above"));
  await button(page, "Decline").click();
  await region(page, "Declined").waitFor();
  expect((await read(task)).approval.note).toBe(`Nearly.

Comments on lines of the diff:

cart.ts:100 (a removed line, numbered as in the old file)
> -  const item100 = price(100);
Keep this.

cart.ts:102
> +  const item100 = Math.round(price(100) * quantity * rate) /* \u202e */;
Round once,
at the end.

package-lock.json:700
> +"package 700"
Why this package?`);
  expect(await page.getByText("was not sent").count()).toBe(0);
});

test("a large diff stays smooth, a damaged one is shown raw, and line comments never pass to another", async () => {
  const site = await phone();
  const { page, owner, start, open } = site;
  const part = (name, count, lines) =>
    `diff --git a/${name} b/${name}\n--- a/${name}\n+++ b/${name}\n@@ -0,0 +1,${count} @@\n${lines}`;
  const damaged = [part("short", 5, "+too few lines\n"), part("extra", 1, "+one\nstray words\n")];
  const large = range(500, (file) =>
    part(
      `file${file}.ts`,
      100,
      range(100, (line) => `+const value${line} = compute(${file}, "some more text");\n`).join(""),
    ),
  );
  const task = await proposeDiff(site, await start("Large"), [...damaged, ...large].join(""));
  const measure = await measuring(page);
  const diff = region(page, "Diff");
  await measure("Loading a diff of 50,000 lines", () =>
    timed(() => open(task).then(() => see(page.locator("h3"), "502 files changed"))),
  );
  await measure("A frame while scrolling it", () => frames(page.locator("html"), 60));
  expect((await diff.locator(".line-raw").allTextContents()).join("")).toBe(damaged.join(""));
  await see(diff, "Not shown above: 49,591 folded lines, 452 more files.");
  expect(await diff.locator(".diff-line").count()).toBeLessThanOrEqual(1000);

  await diff.locator(".line-added button").first().click();
  await measure("A key in a line comment", () =>
    timed(...[..."Rename it."].map((key) => () => page.keyboard.type(key))),
  );
  await owner.decideApproval({ task_id: task.task_id, approval_id: task.approval.id, decision: "declined" });
  await proposeDiff(site, task, large[0]);
  await see(diff, "1 file changed");
  await see(page, /Your note was not sent.*file0.ts:1.*Rename it/s);
  expect(await diff.getByRole("textbox").count()).toBe(0);
});
