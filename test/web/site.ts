import { readFile } from "node:fs/promises";
import axe from "axe-core";
import { expect, onTestFinished } from "vitest";
import { screens, signedInPage } from "../support/browser.ts";
import { team } from "../support/intray.ts";

export const screenNames = Object.keys(screens);

/** Fails the test if the page throws, breaks its content security policy or calls another host. */
export function supervise(page) {
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on(
    "console",
    (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    "request",
    (request) =>
      !/^(blob:)?http:\/\/(127\.0\.0\.1|localhost):/.test(request.url()) && faults.push(request.url()),
  );
  onTestFinished(() => expect(faults).toEqual([]));
  return page;
}

/** A server with two paired mailboxes, their owner's browser, and short ways for the agents to act. */
export async function site(screen = "desktop", options = {}) {
  return siteOf(await team(options), screen);
}

/** The same in a new browser profile, for a team that is there already. */
export async function siteOf(crew, screen) {
  const { intray, owner, requester, worker } = crew;
  const browserOf = async (person) => supervise(await signedInPage(intray.url, person, screens[screen]));
  const page = await browserOf(owner);

  const create = (title, more = {}) =>
    requester.createTask({ recipient_id: worker.id, title, request: "Please do it.", ...more });
  const read = ({ task_id }) => requester.getTask({ task_id });
  async function report(task, action, more = {}) {
    const { task_id, revision } = await read(task);
    return worker.updateTask({ task_id, revision, action, ...more });
  }
  const start = async (title, more) => report(await create(title), "start", more);
  const propose = async (title, note) => report(await start(title), "request_approval", { note });
  const open = ({ task_id }) => page.goto(`/tasks/${task_id}`);

  return { ...crew, page, browserOf, create, read, report, start, propose, open };
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name });
export const region = (page, name) => page.getByRole("region", { name });

/** Waits for the text to show, and fails if it never does. */
export const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

/** Presses a button that opens a dialog, fills in its fields and confirms. */
export async function ask(page, opener, confirm, fields = {}) {
  await button(page, opener).click();
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields))
    await dialog.getByLabel(label, { exact: true }).fill(value);
  await button(dialog, confirm).click();
  return dialog;
}

/** The bytes that pressing a button or a link downloads. */
export async function saved(page, control) {
  const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return readFile(await download.path());
}

/** Stops the page from hearing of changes, as when a phone has slept. */
export const deafen = (page) => page.route("**/v1/account/changes*", () => {});

/** Lets the server act on the page's requests to `path`, and cuts off its replies. Gives a way to stop that. */
export async function loseReplies(page, path) {
  await page.route(path, async (route) => {
    await route.fetch();
    await route.abort();
  });
  return () => page.unroute(path);
}

/** Fills in the sign-in or sign-up form. */
export async function enter(page, email, typed, action = "Sign in") {
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(typed);
  await button(page, action).click();
}

/** A folder for screenshots, to look over after a change. */
export const screenshots = process.env.INTRAY_TEST_SCREENSHOTS;

/** Checks the page as it is now with axe, and takes a screenshot if they are wanted. */
export async function inspect(page, name) {
  if (screenshots) await page.screenshot({ path: `${screenshots}/${name}.png`, animations: "disabled" });
  expect(await violations(page), name).toEqual([]);
}

/** What axe finds wrong, plus a note if the page is wider than its screen. */
export async function violations(page) {
  await page.evaluate(`window.axe || (() => { ${axe.source} })()`);
  return page.evaluate(async () => {
    // A decision's buttons are dimmed for a moment. If that ends mid-check, axe judges them by their dimmed colours.
    async function check() {
      const dimmed = () => document.querySelectorAll("[aria-disabled]").length;
      const before = dimmed();
      const { violations } = await window.axe.run({ resultTypes: ["violations"] });
      return dimmed() === before ? violations : check();
    }
    const violations = await check();
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    const { scrollWidth, clientWidth } = document.documentElement;
    return scrollWidth > clientWidth ? [...found, "scrolls sideways"] : found;
  });
}
