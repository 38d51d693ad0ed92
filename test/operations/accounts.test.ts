import { describe, expect, test } from "vitest";
import { signIn } from "../../src/client/index.ts";
import { createAccount } from "../../src/services/accounts/accounts.ts";
import { nameOperator } from "../../src/services/accounts/operator.ts";
import { removeAccount } from "../../src/services/accounts/remove-account.ts";
import { everyTable, readPage } from "../../src/store/schema/pages.ts";
import { cliFailure, cliJson } from "../support/cli.ts";
import { engines, team } from "../support/intray.ts";
import { refusal, sendTask, taskAwaitingApproval, update, workingTask } from "../support/tasks.ts";
import { fill, flagsOf } from "./sample.ts";

/** A team that is to be removed, and another person whose mailbox is paired with both of its own. */
async function neighbours(engine) {
  const leaving = await team({ engine, permissions: ["task_manage"] });
  const { intray } = leaving;
  const neighbour = await intray.person();
  await nameOperator(intray.services, neighbour.id);
  const theirs = await intray.mailbox(neighbour);
  await intray.pair(theirs, leaving.requester);
  await intray.pair(theirs, leaving.worker);
  await fill(leaving);
  return { ...leaving, neighbour, theirs };
}

async function tablesThatMention({ services }, ids) {
  const found = [];
  for (const table of everyTable) {
    const text = JSON.stringify(await readPage(services.store, table));
    if (ids.some((id) => text.includes(id))) found.push(table.name);
  }
  return found;
}

describe.each(engines)("on %s", (engine) => {
  test("removing an account erases what it asked for, and ends its work for others visibly", async () => {
    const { intray, owner, requester, worker, neighbour, theirs } = await neighbours(engine);
    const forThem = { requester: theirs, worker };
    const done = await update(worker, await workingTask(forThem), "complete", { result: "Kept" });
    const unfinished = [await sendTask(forThem), await taskAwaitingApproval(forThem)];
    const fromIt = await workingTask({ requester, worker: theirs });
    const { next_sequence } = await theirs.readMessages();
    const { usage } = await owner.getAccount();

    const command = ["admin", "account", "remove", "--email", owner.email, ...flagsOf(intray.options)];
    expect(await cliFailure(command)).toContain("Add --yes");
    expect(await cliJson([...command, "--yes"])).toMatchObject({
      tasks_erased: usage.tasks,
      tasks_failed: 2,
    });

    for (const { task_id } of unfinished) {
      const task = await theirs.getTask({ task_id });
      expect(task).toMatchObject({ status: "failed", error: { code: "account_removed" } });
      expect(task.events.at(-1)).toMatchObject({ actor: "server" });
    }
    const { messages } = await theirs.readMessages({ after_sequence: next_sequence });
    expect(messages.map(({ task_id }) => task_id).sort()).toEqual(unfinished.map(({ task_id }) => task_id));
    expect(await theirs.getTask({ task_id: done.task_id })).toMatchObject({ result: "Kept" });
    expect(await refusal(update(theirs, fromIt, "progress"))).toMatchObject({ code: "task_not_found" });
    expect(await theirs.getMailbox()).toMatchObject({ peers: [] });
    expect(await neighbour.getAccount()).toMatchObject({ usage: { tasks: 3 } });

    await intray.advance(1000);
    expect(await refusal(worker.getMailbox())).toMatchObject({ code: "unauthenticated" });
    expect(await refusal(owner.getAccount())).toMatchObject({ code: "unauthenticated" });
    for (const { task_id } of [done, ...unfinished]) await neighbour.deleteTask({ task_id });
    expect(await neighbour.getAccount()).toMatchObject({ usage: { tasks: 0, bytes: 0 } });
  });

  test("the operator can be replaced, and cannot be removed while others remain", async () => {
    const { intray, owner } = await team({ engine });
    const other = await intray.person();
    const admin = (verb, { email }) => [
      "admin",
      "account",
      verb,
      "--email",
      email,
      ...flagsOf(intray.options),
    ];
    expect(await cliFailure([...admin("remove", owner), "--yes"])).toContain("account operator --email");
    await expect(removeAccount(intray.services, owner.id)).rejects.toThrow("is this server's operator");
    expect((await owner.listAccounts()).accounts).toHaveLength(2);

    expect(await cliJson(admin("operator", other))).toMatchObject({ email: other.email, operator: true });
    expect(await refusal(owner.invitePerson())).toMatchObject({ code: "forbidden" });
    await removeAccount(intray.services, owner.id);
    expect((await other.listAccounts()).accounts).toMatchObject([{ email: other.email, operator: true }]);
  });

  test("the last account can go, and nobody whom it invited becomes the operator", async () => {
    const { intray, owner } = await team({ engine });
    const token = new URL((await owner.invitePerson()).url).hash.slice(1);
    await removeAccount(intray.services, owner.id);
    const joining = createAccount(intray.services, {
      token,
      email: "guest@example.com",
      password: owner.password,
    });
    await expect(joining).rejects.toThrow(/link|invitation/);
  });

  test("a removal that is cut short can be repeated, and leaves no row behind", async () => {
    const { intray, owner, requester, worker } = await neighbours(engine);
    const queue = (action, args) => requester.agentProfileTasks({ action, arguments: args });
    const { taskId } = await queue("create", { name: "Deleted already" });
    await queue("delete", { taskId });
    await Promise.all(Array.from({ length: 300 }, () => sendTask({ requester, worker })));

    const stopEarly = ({ erased }) => {
      if (erased > 100) throw new Error("Cut short");
    };
    await expect(removeAccount(intray.services, owner.id, stopEarly)).rejects.toThrow("Cut short");
    await expect(nameOperator(intray.services, owner.id)).rejects.toThrow("is being removed");
    await removeAccount(intray.services, owner.id);
    expect(await tablesThatMention(intray, [owner.id, owner.email, requester.id, worker.id])).toEqual([]);
    for (const name of ["tasks", "events", "contents", "links", "files", "file_chunks"]) {
      expect(await intray.services.store.db.selectFrom(name).selectAll().execute()).toEqual([]);
    }
  });
});

test("a password reset ends every sign-in, and is shown to the owner", async () => {
  const { intray, owner, worker } = await team();
  const { url } = intray;
  expect(await owner.getAccount()).toMatchObject({ password_reset_at: null });
  const command = ["admin", "account", "reset-password", "--email", owner.email, "--password-stdin"];
  command.push(...flagsOf(intray.options));
  expect(await cliFailure(command, { input: "short\n" })).toContain("password");
  await cliJson(command, { input: "a new password\n" });

  expect(await refusal(owner.getAccount())).toMatchObject({ code: "unauthenticated" });
  await expect(signIn({ ...owner, url })).rejects.toThrow("Could not sign in");
  const again = await signIn({ url, email: owner.email, password: "a new password" });
  expect(await again.getAccount()).toMatchObject({ password_reset_at: expect.any(String) });
  expect(await worker.getMailbox()).toMatchObject({ mailbox_id: worker.id });
});
