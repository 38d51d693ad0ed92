import { expect, test } from "vitest";
import {
  ask,
  button,
  deafen,
  enter,
  inspect,
  link,
  loseReplies,
  region,
  see,
  site,
  supervise,
} from "./site.ts";

/** The requester is also paired with another person's mailbox, and with a second worker of its owner's. */
async function siteWithPeers() {
  const crew = await site("phone");
  const { intray, owner, requester } = crew;
  const theirs = await intray.mailbox(await intray.person(), "Agent");
  const spare = await intray.mailbox(owner, "spare");
  for (const peer of [theirs, spare]) await intray.pair(requester, peer);
  return { ...crew, theirs, spare };
}

async function write(page, title = "Fix the login") {
  await page.getByLabel("Title").fill(title);
  await page.getByLabel("Request", { exact: true }).fill("The password is in the notes.");
}

const attach = (page, ...names) =>
  page
    .locator("input[type=file]")
    .setInputFiles(names.map((name) => ({ name, mimeType: "text/plain", buffer: Buffer.from(name) })));

const workerField = (page) => page.getByLabel("Worker", { exact: true });
const tasksOf = async (mailbox) => (await mailbox.listTasks()).tasks;
const creating = "**/v1/mailboxes/*/tasks";

async function createAndWait(page) {
  await button(page, "Create task").tap();
  await region(page, "History").waitFor();
}

test("a draft keeps its worker across a reload, and is not sent without its files", async () => {
  const { page, requester, spare } = await siteWithPeers();
  await page.goto("/tasks/new");
  await write(page);
  expect(await workerField(page).inputValue()).toBe("");
  await workerField(page).selectOption(spare.id);
  await attach(page, "notes.txt");
  await page.reload();
  await button(page, "Create task").tap();
  await see(page.getByRole("alert"), "Attach notes.txt again");
  await inspect(page, "draft-reloaded");
  expect(await tasksOf(requester)).toEqual([]);

  await attach(page, "notes.txt");
  await createAndWait(page);
  const [{ task_id }] = await tasksOf(spare);
  expect(await spare.getTask({ task_id })).toMatchObject({
    status: "submitted",
    files: [{ name: "notes.txt" }],
  });
  await page.goto("/tasks/new");
  expect(await page.getByLabel("Title").inputValue()).toBe("");
});

test("another person's mailbox is marked, and is never chosen beforehand", async () => {
  const { page, theirs, owner, requester, worker, spare } = await siteWithPeers();
  for (const { id } of [worker, spare]) await owner.unpairMailbox({ mailbox_id: requester.id, peer_id: id });
  await page.goto(`/tasks/new?from=${requester.id}`);
  await write(page);
  expect(await workerField(page).inputValue()).toBe("");
  await workerField(page).selectOption({ label: "Someone else's: Agent" });
  await see(page, "Someone else owns this mailbox");
  await inspect(page, "draft-for-another-person");
  await createAndWait(page);
  expect(await tasksOf(theirs)).toHaveLength(1);
});

test("a worker that is unpaired leaves no choice, in an open draft and on Follow up", async () => {
  const { page, owner, requester, worker, start, report, open } = await siteWithPeers();
  const done = await report(await start("Draft"), "complete", { result: "Done" });
  async function expectNoChoice() {
    await see(page, "no longer paired");
    expect(await workerField(page).inputValue()).toBe("");
    await button(page, "Create task").tap();
    expect(await workerField(page).evaluate((field) => field === document.activeElement)).toBe(true);
  }

  await page.goto("/tasks/new");
  await write(page);
  await workerField(page).selectOption(worker.id);
  await owner.unpairMailbox({ mailbox_id: requester.id, peer_id: worker.id });
  await expectNoChoice();
  await inspect(page, "draft-unpaired");

  await open(done);
  await link(page, "Follow up").tap();
  expect(await page.getByLabel("Title").inputValue()).toBe("");
  await write(page);
  await expectNoChoice();
  expect(await tasksOf(requester)).toHaveLength(1);
});

async function afterLostReply() {
  const crew = await site("phone");
  const { page } = crew;
  await page.goto("/tasks/new");
  await write(page);
  const mend = await loseReplies(page, creating);
  await button(page, "Create task").tap();
  await see(page, "Cannot reach Intray");
  await mend();
  return crew;
}

test("pressing Create task again after a lost reply and a reload makes one task", async () => {
  const { page, worker } = await afterLostReply();
  await page.reload();
  await see(page, "may have created the task");
  await createAndWait(page);
  expect(await tasksOf(worker)).toHaveLength(1);
});

test("an edit after a lost reply leads to the task that was made", async () => {
  const { page, worker } = await afterLostReply();
  await write(page, "Fix the logout");
  await button(page, "Create task").tap();
  await see(page, "Your earlier try did create the task");
  await inspect(page, "draft-already-created");
  await link(page, "Keep that task").tap();
  await page.getByRole("heading", { name: "Fix the login" }).waitFor();
  expect(await tasksOf(worker)).toHaveLength(1);
});

test("an edit after a lost reply becomes a second task only on request", async () => {
  const { page, worker } = await afterLostReply();
  await write(page, "Fix the logout");
  await button(page, "Create task").tap();
  await button(page, "Start a second one from this").tap();
  await createAndWait(page);
  expect((await tasksOf(worker)).map(({ title }) => title)).toEqual(["Fix the login", "Fix the logout"]);
});

test("a draft whose task was made and then deleted can still be sent, on request", async () => {
  const { page, owner, worker, report } = await afterLostReply();
  const [first] = await tasksOf(worker);
  await report(first, "reject");
  await owner.deleteTask({ task_id: first.task_id });
  await button(page, "Create task").tap();
  await button(page, "Start a second one from this").tap();
  await createAndWait(page);
  expect(await tasksOf(worker)).toMatchObject([{ title: "Fix the login", status: "submitted" }]);
});

test("an edit after a request that never arrived is simply sent", async () => {
  const { page, worker } = await site("phone");
  await page.goto("/tasks/new");
  await write(page);
  await page.route(creating, (route) => route.abort());
  await button(page, "Create task").tap();
  await see(page, "Cannot reach Intray");
  await page.unroute(creating);
  await write(page, "Fix the logout");
  await createAndWait(page);
  expect(await tasksOf(worker)).toMatchObject([{ title: "Fix the logout" }]);
});

test("uploads carry on after a lost reply and a reload, and no file is attached twice", async () => {
  const { page, worker } = await site("phone");
  await page.goto("/tasks/new");
  await write(page);
  await attach(page, "one.txt", "two.txt", "three.txt");
  // Playwright cannot resend a file's bytes, so the reply is dropped inside the page.
  await page.evaluate(() => {
    const { fetch } = window;
    window.fetch = async (path, options) => {
      const reply = await fetch(path, options);
      if (path.includes("two.txt")) throw new TypeError("Failed to fetch");
      return reply;
    };
  });
  await button(page, "Create task").tap();
  await see(page, "is waiting for its files");
  await page.reload();
  await see(page, "two.txt, three.txt");
  await attach(page, "three.txt", "two.txt");
  await createAndWait(page);

  const [{ task_id }, ...others] = await tasksOf(worker);
  expect(others).toEqual([]);
  expect((await worker.getTask({ task_id })).files.map(({ name }) => name)).toEqual([
    "one.txt",
    "two.txt",
    "three.txt",
  ]);
});

test("a draft does not survive into another person's sign-in", async () => {
  const { page, intray } = await site("phone");
  const guest = await intray.person();
  await intray.mailbox(guest, "Theirs");
  await page.goto("/tasks/new");
  await write(page, "Private plans");
  await page.context().clearCookies();
  await button(page, "Create task").tap();
  await enter(page, guest.email, guest.password);

  expect(await page.getByLabel("Title").inputValue()).toBe("");
  expect(await page.getByLabel("From").locator("option").allTextContents()).toEqual(["Theirs"]);
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("Private");
});

test("a tab that shows one account neither acts on nor signs out the next one", async () => {
  const { page, intray } = await site("phone");
  const guest = await intray.person();
  const settings = supervise(await page.context().newPage());
  for (const tab of [page, settings]) await deafen(tab);
  await settings.goto("/settings");
  await button(settings, "Sign out").waitFor();
  await page.goto("/mailboxes");
  await button(page, "New mailbox").tap();
  await page.getByLabel("Name").fill("Private plans");
  const headers = { origin: intray.url };
  await page.request.post("/api/auth/sign-in/email", {
    headers,
    data: { email: guest.email, password: guest.password },
  });

  await button(page, "Create mailbox").tap();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  expect(await guest.listMailboxes()).toEqual({ mailboxes: [] });
  await Promise.all([settings.waitForURL("/"), button(settings, "Sign out").tap()]);
  expect(await (await page.request.get("/v1/account")).json()).toMatchObject({ email: guest.email });
});

test("pressing Create mailbox again after a lost reply makes one mailbox", async () => {
  const { page, owner } = await site("phone");
  await page.goto("/mailboxes");
  await page.route("**/v1/mailboxes", async (route) => {
    const response = await route.fetch();
    await (route.request().method() === "POST" ? route.abort() : route.fulfill({ response }));
  });
  const dialog = await ask(page, "New mailbox", "Create mailbox", { Name: "Reviewer" });
  await see(dialog, "Cannot reach Intray");
  await button(dialog, "Create mailbox").tap();
  await page.getByRole("heading", { name: "Reviewer" }).waitFor();
  await page.unrouteAll({ behavior: "ignoreErrors" });
  expect((await owner.listMailboxes()).mailboxes).toHaveLength(3);
});

test("a stale page changes only the permission or skill that was pressed", async () => {
  const { page, owner, worker } = await site("phone", { permissions: ["task_orchestrate"] });
  const mailbox_id = worker.id;
  const skill = (name) => ({ name, description: "Does it." });
  await owner.updateCard({ mailbox_id, skills: [skill("Review")] });
  await deafen(page);
  await page.goto(`/mailboxes/${mailbox_id}`);
  await button(page, "Remove Review").waitFor();

  await owner.updateMailbox({ mailbox_id, permissions: [] });
  await page.getByRole("switch", { name: "Manage its own queue" }).tap();
  await page.getByRole("switch", { name: "Orchestrate", checked: false }).waitFor();
  expect((await owner.listMailboxes()).mailboxes[1].permissions).toEqual(["task_manage"]);

  await button(page, "Remove Review").tap();
  await owner.updateCard({ mailbox_id, skills: [skill("Deploy"), skill("Review")] });
  await button(page.getByRole("dialog"), "Remove").tap();
  await button(page, "Remove Deploy").waitFor();
  expect((await owner.getCard({ mailbox_id })).skills).toMatchObject([{ name: "Deploy" }]);
});
