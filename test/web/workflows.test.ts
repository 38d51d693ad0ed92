import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { button, link, region, saved, screenNames, see, site, violations } from "./site.ts";

const picture = readFileSync(new URL("../../web/public/icon-512.png", import.meta.url));
const script = `<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"><image href="https://tracker.example/a"/></svg>`;

describe.each(screenNames)("on a %s", (screen) => {
  test("a finished task is followed up with a file, and the chain shows each task's state", async () => {
    const { page, worker, create, start, report, open } = await site(screen);
    const draft = await report(await start("Draft"), "complete", { result: "The first draft" });
    const review = await create("Review", { depends_on: [draft.task_id] });
    await create("Publish", { depends_on: [review.task_id] });

    await open(draft);
    await link(page, "Follow up").click();
    await page.getByLabel("Title").fill("Shorten it");
    await page.getByLabel("Request", { exact: true }).fill("Use these notes.");
    const [chooser] = await Promise.all([
      page.waitForEvent("filechooser"),
      button(page, "Attach files").click(),
    ]);
    await chooser.setFiles({
      name: "café & notes.txt",
      mimeType: "text/plain",
      buffer: Buffer.from("Half as long"),
    });
    await button(page, "Create task").click();

    const chain = region(page, "Related tasks");
    await chain.getByRole("link", { name: /^Shorten it.*follows up Draft.*Waiting for worker/ }).waitFor();
    await chain.getByRole("link", { name: /^Publish.*after Review.*Waiting for other tasks/ }).waitFor();
    expect(await worker.getTask({ task_id: page.url().split("/").at(-1) })).toMatchObject({
      follow_up_to: draft.task_id,
      files: [{ name: "café & notes.txt", size: 12, uploaded_by: "requester" }],
    });

    await chain.getByRole("link", { name: /^Review/ }).click();
    await see(region(page, "From earlier tasks"), "The first draft");
  });
});

test("files preview as images or text, download intact, and never run", async () => {
  const { page, worker, start, report, open } = await site();
  const task = await start("Draw");
  const files = {
    "logo.png": picture,
    "drawing.svg": script,
    "disguised.png": script,
    "from-powershell.txt": Buffer.from("\uFEFFcafé", "utf16le"),
    "archive.bin": Buffer.from([0xc3, 0x28]),
  };
  for (const [name, content] of Object.entries(files))
    await worker.uploadFile({ task_id: task.task_id, name, content });
  await open(await report(task, "request_approval", { note: "Publish these" }));
  await see(page, "It covers the request and the 5 files below");

  for (const name of Object.keys(files)) await button(page, `Preview ${name}`).click();
  await page.waitForFunction(() => document.querySelector("img[alt='logo.png']")?.naturalWidth === 512);
  for (const text of [script, "not the image that its name says", "café", "not UTF-8 text"])
    await see(page, text);
  expect(await saved(page, button(page, "Download logo.png"))).toEqual(picture);
  expect(await violations(page)).toEqual([]);
});

test("a subtask's approval says who began the work", async () => {
  const { page, requester, worker, start, open } = await site();
  const { task_id: parent_id } = await start("Release");
  const { task_id } = await worker.createTask({
    recipient_id: requester.id,
    title: "Tag",
    request: "Tag it",
    parent_id,
  });
  await requester.updateTask({ task_id, revision: 1, action: "start" });
  await open(
    await requester.updateTask({ task_id, revision: 2, action: "request_approval", note: "Push the tag" }),
  );
  await see(page, "subtask of work that requester began");
  await see(region(page, "Related tasks"), "subtask of Release");
});
