import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { button, region, see, site, violations } from "./site.ts";

const hostile = `<img src="/bait" onerror="alert(1)"><script>alert(2)</script>`;

test("shows a proposal whole and exactly, with its commands and diffs marked", async () => {
  const { page, propose, open } = await site("phone");
  const proposal = [
    "I will **run** [this](https://example.com) <!-- and more --> ⚠️ 👩‍💻",
    "[hidden]: https://example.com",
    "$ npm run   deploy",
    "```diff\n-replicas: 2\n+replicas: 4\n```",
    "",
    `\t${"long".repeat(3000)}  `,
  ].join("\n");
  await open(await propose("Release", proposal));

  const shown = page.getByLabel("Proposal");
  expect(await shown.textContent()).toBe(proposal);
  expect(await shown.locator(".line-command, .line-removed, .line-added").allTextContents()).toEqual([
    "$ npm run   deploy\n",
    "-replicas: 2\n",
    "+replicas: 4\n",
  ]);
  expect(await violations(page)).toEqual([]);
});

test("nothing fades for someone who asks for less motion", async () => {
  const { page, propose, open } = await site();
  await open(await propose("Release", "Deploy"));
  const approve = page.getByRole("button", { name: "Approve this request" });
  expect(await approve.evaluate((button) => getComputedStyle(button).transitionDuration)).toBe("0s");
});

test("spells out invisible and direction-changing characters", async () => {
  const { page, propose, open } = await site();
  await open(
    await propose("Pay\u202Egpj.exe", "a\u200Bb\u202Ec\u00A0d\u{E0041}e\u0000f\rg\u3164h\u2066i\u001B"),
  );

  expect(await page.getByLabel("Proposal").textContent()).toBe(
    "aU+200BbU+202EcU+00A0dU+E0041eU+0000fU+000DgU+3164hU+2066iU+001B",
  );
  await see(page, "9 invisible or direction-changing characters");
  expect(await page.getByRole("heading", { level: 1 }).textContent()).toBe("PayU+202Egpj.exe");
});

test("hostile HTML in any field shows as text and loads nothing", async () => {
  const { page, owner, worker, create, report, open } = await site();
  const requested = [];
  page.on("request", (request) => requested.push(request.url()));
  await owner.updateMailbox({ mailbox_id: worker.id, label: hostile });
  await owner.createCredential({ mailbox_id: worker.id, name: hostile });
  const task = await create(hostile, { request: hostile });
  await report(task, "start", { note: hostile });
  const { revision } = await report(task, "request_input", { note: hostile, options: [hostile] });
  await open(task);
  await button(page, hostile).waitFor();
  await owner.answerTask({ task_id: task.task_id, revision, answer: hostile });
  const { approval } = await report(task, "request_approval", { note: hostile });
  await owner.decideApproval({
    task_id: task.task_id,
    approval_id: approval.id,
    decision: "approved",
    note: hostile,
  });
  const markdown = [
    "# Done",
    hostile,
    "![pixel](https://tracker.example/pixel.png) ![local](/bait)",
    "[run](javascript:alert(3)) [ours](/settings) [https://bank.example](https://bank.example@аpple.example/)",
  ];
  const parts = [
    { text: hostile },
    { data: { hostile } },
    { raw: btoa(hostile), filename: hostile, mediaType: "text/html" },
  ];
  await report(task, "complete", { result: markdown.join("\n\n"), artifacts: [{ label: hostile, parts }] });

  const result = region(page, "Result");
  await result.getByRole("heading", { name: "Done" }).waitFor();
  expect(await result.getByRole("link").allTextContents()).toEqual([
    "Image: pixel tracker.example",
    "https://bank.example xn--pple-43d.example",
  ]);
  for (const path of [null, "/", "/tasks?view=board", "/mailboxes", `/mailboxes/${worker.id}`]) {
    if (path) await page.goto(path);
    await see(page.getByRole("main"), hostile);
    expect(await page.locator("main img, main script").count()).toBe(0);
  }
  expect(requested.filter((url) => url.includes("bait"))).toEqual([]);
});

test("Markdown made to choke a parser still leaves a working page", async () => {
  const { page, start, report, open } = await site();
  const result = `# Deep\n\n${"- ".repeat(20_000)}x\n\n${"*a **a ".repeat(5000)}b${" a** a*".repeat(5000)}`;
  await open(await report(await start("Nested"), "complete", { result }));
  await page.getByRole("heading", { name: "Deep" }).waitFor();
  await button(page, "Source").click();
  expect(await region(page, "Result").locator(".exact").textContent()).toBe(result);
});

test("a long note in the history opens on request", async () => {
  const { page, start, open } = await site();
  await open(await start("Chatty", { note: `a${"😀".repeat(400)} The end.` }));
  const note = region(page, "History").locator(".exact");
  expect(await note.textContent()).toBe(`a${"😀".repeat(249)}…`);
  await button(page, "Show all").click();
  await see(note, "The end.");
});

test("the approval page loads at most 150 KB of compressed JavaScript", async () => {
  const { page, propose, open } = await site("phone");
  const scripts = [];
  page.on("response", (reply) => reply.url().endsWith(".js") && scripts.push(reply.body()));
  await open(await propose("Release", "Deploy to staging"));
  await button(page, "Approve this request").click({ trial: true });

  const sizes = (await Promise.all(scripts)).map((script) => gzipSync(script).length);
  expect(sizes).not.toEqual([]);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(150_000);
});
