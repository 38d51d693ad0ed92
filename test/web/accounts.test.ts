import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DAY } from "../../src/contract/limits.ts";
import { resetSignIn } from "../../src/services/sign-in/reset.ts";
import { newPage, screens } from "../support/browser.ts";
import { password, startIntray } from "../support/intray.ts";
import { startReceiver } from "../support/receiver.ts";
import { refusal } from "../support/tasks.ts";
import {
  ask,
  button,
  enter,
  link,
  region,
  saved,
  screenNames,
  see,
  site,
  supervise,
  violations,
} from "./site.ts";

describe.each(screenNames)("on a %s", (screen) => {
  test("a new owner sets up, makes and pairs mailboxes, and gets and revokes a credential", async () => {
    const { url, setupUrl } = await startIntray();
    const page = supervise(await newPage(screens[screen]));
    await page.goto(url);
    await see(page, "Open the set-up link");

    // Chat apps and mail scanners open a link before its reader does.
    for (const method of ["GET", "HEAD"]) expect((await fetch(setupUrl, { method })).status).toBe(200);
    await page.goto(setupUrl);
    await page.reload();
    await enter(page, "owner@example.com", password, "Create account");
    await link(page, "Make a mailbox").waitFor();
    expect(await violations(page)).toEqual([]);

    for (const Name of ["Planner", "Builder"]) {
      await page.getByRole("navigation").getByRole("link", { name: "Mailboxes" }).click();
      await ask(page, "New mailbox", "Create mailbox", { Name });
      await page.getByRole("heading", { name: Name }).waitFor();
    }
    await button(page, "Pair with Planner").click();
    await page.getByRole("switch", { name: "Manage its own queue" }).click();
    const dialog = await ask(page, "New credential", "Create credential", { Name: "Laptop" });
    const file = await saved(page, button(dialog, "Download mailbox.json"));
    expect(await violations(page)).toEqual([]);
    await button(dialog, "Done").click();

    const agent = createClient(JSON.parse(String(file)));
    expect(await agent.getMailbox()).toMatchObject({
      label: "Builder",
      permissions: ["task_manage"],
      peers: [{ label: "Planner" }],
    });
    await ask(page, "Revoke Laptop", "Revoke");
    await see(page, "No credentials yet");
    expect(await refusal(agent.getMailbox())).toMatchObject({ code: "unauthenticated" });
  });

  test("a task's link changes nothing when it is fetched, and leads through sign-in to the task", async () => {
    const { page, owner, propose, read } = await site(screen);
    const task = await propose("Release", "Deploy to staging");
    for (const method of ["GET", "HEAD"]) {
      expect((await fetch(task.url, { method })).status).toBe(200);
      expect((await page.request.fetch(task.url, { method })).status()).toBe(200);
    }

    await page.goto("/settings");
    await Promise.all([page.waitForURL("/"), button(page, "Sign out").click()]);
    await page.goto(task.url);
    await enter(page, owner.email, "not the password", "Sign in");
    await see(page.getByRole("alert"), "Invalid email or password");
    expect(await violations(page)).toEqual([]);
    await enter(page, owner.email, password, "Sign in");
    await see(region(page, "asks for approval"), "Deploy to staging");
    expect(await read(task)).toMatchObject({ revision: task.revision, approval: { status: "pending" } });
  });
});

test("the cookie that a browser sends to another local server is no use to that server", async () => {
  const { intray, owner, worker, start, report, read } = await site();
  const task = await start("Release");
  const { file_id } = await worker.uploadFile({
    task_id: task.task_id,
    name: "plan.txt",
    content: "The plan",
  });
  const { approval } = await report(task, "request_approval", { note: "Deploy" });
  const page = supervise(await newPage());
  await page.goto(task.url);
  await enter(page, owner.email, password, "Sign in");
  expect(String(await saved(page, button(page, "Download plan.txt")))).toBe("The plan");

  const preview = await startReceiver();
  const tab = await page.context().newPage();
  await tab.goto(preview.origin);
  const { cookie } = (await preview.next()).headers;
  expect(cookie).toContain("session_token");

  // A day on, a call renews the session, and that must not tie it to the caller's key.
  async function renew() {
    const expiresAt = new Date(Date.now() + 28 * DAY).toISOString();
    await intray.services.store.write(({ db }) => db.updateTable("session").set({ expiresAt }).execute());
    const reply = await fetch(`${intray.url}/api/auth/oauth2/public-client?client_id=any`, {
      headers: { cookie, "intray-browser-key": "1-2-3" },
    });
    return reply.headers.getSetCookie().join();
  }
  // The open page may renew it first.
  await expect.poll(renew, { timeout: 15_000 }).toContain("session_token");

  const calls = {
    [`/v1/tasks/${task.task_id}`]: undefined,
    [`/v1/tasks/${task.task_id}/files/${file_id}`]: undefined,
    [`/v1/tasks/${task.task_id}/decision`]: { approval_id: approval.id, decision: "approved" },
    [`/v1/mailboxes/${worker.id}/credentials`]: {},
    "/api/auth/oauth2/consent": { accept: true, mailbox_id: worker.id, oauth_query: "" },
    "/api/auth/revoke-other-sessions": {},
  };
  for (const guess of [{}, { "intray-browser-key": "1-2-3" }]) {
    for (const [path, body] of Object.entries(calls)) {
      const headers = { cookie, origin: intray.url, ...guess };
      const reply = await fetch(intray.url + path, {
        method: body ? "POST" : "GET",
        headers,
        body: JSON.stringify(body),
      });
      expect(reply.status, path).toBe(401);
    }
  }

  await page.bringToFront();
  await page.reload();
  await button(page, "Approve this request").click();
  await see(page, "Working");
  expect((await read(task)).approval.status).toBe("approved");
});

test("the operator invites a person and sets their plan, and their mailboxes pair by invitation", async () => {
  const { page, worker, create } = await site();
  await page.goto("/settings");
  let dialog = await ask(page, "Invite a person", "Create link");
  const guest = supervise(await newPage(screens.phone));
  await guest.goto(await dialog.locator("code").textContent());
  await enter(guest, "guest@example.com", password, "Create account");
  await link(guest, "Make a mailbox").click();
  await ask(guest, "New mailbox", "Create mailbox", { Name: "Visitor" });
  await see(guest, "Queues are not part of the member plan");

  await page.reload();
  await button(page.getByRole("group", { name: "Plan of guest@example.com" }), "Max").click();
  await guest.getByText("Queues are not part").waitFor({ state: "detached" });

  await page.goto(`/mailboxes/${worker.id}`);
  dialog = await ask(page, "Invite", "Create invitation");
  await ask(guest, "Use an invitation", "Pair", {
    Invitation: await dialog.locator(".snippet").textContent(),
  });
  await see(region(guest, "Peers"), "Someone else's mailbox");
  await page.keyboard.press("Escape");
  await ask(page, "Unpair Visitor", "Unpair");
  await see(guest, "No peers yet");

  await guest.goto((await create("Private")).url);
  await see(guest, "There is no such task");
});

test("a password reset from the command line is shown until acknowledged, and a chosen theme is kept", async () => {
  const { page, intray, owner } = await site();
  await resetSignIn(intray.services, { email: owner.email, password: "set by the operator" });
  await page.goto("/");
  await enter(page, owner.email, "set by the operator", "Sign in");
  await see(page.getByRole("alert"), "Your password was reset");
  await button(page, "I know about this").click();

  await link(page, "Settings").click();
  await button(page, "Dark").click();
  await page.goto("/");
  await see(page, "Welcome to Intray");
  expect(await page.getByRole("alert").count()).toBe(0);
  expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe("dark");

  await page.keyboard.press("?");
  await see(page.getByRole("dialog", { name: "Keyboard shortcuts" }), "Go to the board");
  expect(await violations(page)).toEqual([]);
});
