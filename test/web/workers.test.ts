import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { fenced } from "../../src/contract/fenced.ts";
import { describeDiff } from "../../src/contract/proposed-diff.ts";
import { attach } from "../support/tasks.ts";
import { button, inspect, region, see, site } from "./site.ts";

const diff = "--- a/deploy.sh\n+++ b/deploy.sh\n@@ -1 +1 @@\n-to staging\n+to production\n";
const named = describeDiff({ name: "proposed.patch", sha256: hash("sha256", diff) });

test("a proposal's diff is shown once, and can be approved only if it matches its hash", async () => {
  const { page, worker, start, report, open, read } = await site("phone");
  async function propose(content, ...paragraphs) {
    const task = await start("Deploy");
    await attach(worker, task, "proposed.patch", content);
    await report(task, "request_approval", {
      note: ["Run this command once:", fenced("./deploy.sh", "sh"), ...paragraphs].join("\n\n"),
    });
    await open(task);
    return task;
  }
  const card = region(page, "asks for approval");

  for (const paragraphs of [[named], [named, fenced(diff.trimEnd(), "diff")]]) {
    const task = await propose(diff, ...paragraphs);
    await see(card, "matches the hash");
    expect(await card.getByText("to production").count()).toBe(1);
    await inspect(page, "proposed-diff");
    await button(page, "Approve this request").click();
    await see(page, "Approved");
    expect((await read(task)).approval.status).toBe("approved");
  }

  async function expectRefusal() {
    await see(card, "is not the one that this proposal names");
    await button(page, "Decline").click({ trial: true });
    expect(await button(page, "Approve this request").isDisabled()).toBe(true);
  }
  await propose("Something else", named);
  await expectRefusal();
  await page.route("**/files/*", (route) => route.fulfill({ body: "Changed on the way" }));
  await propose(diff, named);
  await expectRefusal();
  await page.unroute("**/files/*");
  await button(page, "Load the diff again").click();
  await see(card, "matches the hash");
});

test("a paused worker's mailbox says why, and for how long", async () => {
  const { page, worker } = await site("phone");
  await worker.reportPause({
    episode: "1",
    cause: "usage_limit",
    reason: "The agent has reached a usage limit.",
    seconds: 3 * 3600,
  });
  await page.goto(`/mailboxes/${worker.id}`);
  expect(await page.getByRole("status").filter({ hasText: "is paused" }).textContent()).toMatch(
    /tries again in (2|3) h.*usage limit/s,
  );
  await inspect(page, "paused-worker");
});
