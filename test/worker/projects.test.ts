import { realpathSync } from "node:fs";
import { expect, test } from "vitest";
import { readConfig } from "../../src/worker/config/config.ts";
import { scratchFolder, team } from "../support/intray.ts";
import { sendTask } from "../support/tasks.ts";
import { commitFiles, configureWorker, git, reaches, shell } from "./support.ts";

test("a task runs in the project that it names, and another account reaches only the projects that list it", async () => {
  const { intray, requester, worker } = await team();
  const guest = await intray.mailbox(await intray.person());
  await intray.pair(guest, worker);
  const [shop, blog] = [realpathSync(scratchFolder()), realpathSync(scratchFolder())];
  commitFiles(shop, { "a.txt": "one\n" });
  const projects = {
    shop: { workspace: shop, check: "grep two a.txt" },
    blog: { workspace: blog, allowedPeers: [guest.id] },
  };
  const { start, workspace } = configureWorker(worker, {
    ...shell,
    allowedPeers: [requester.id, guest.id],
    projects,
  });
  start();
  const run = async (requester, project, request = "pwd") =>
    reaches(requester, await sendTask({ requester, worker }, { request, project }));

  const done = await run(requester, "shop", "echo two > a.txt; echo ok");
  expect([done.check.status, git(shop, "show", `${done.branch}:a.txt`)]).toEqual(["passed", "two\n"]);
  expect((await run(requester)).result).toBe(`${workspace}\n`);
  expect((await run(guest, "blog")).result).toBe(`${blog}\n`);
  for (const [sender, name] of [
    [guest, "shop"],
    [guest, "nothing"],
    [requester, "blog"],
    [requester, "constructor"],
  ]) {
    const note = `This worker has no project named "${name}" that you may use.`;
    expect(await run(sender, name)).toMatchObject({ status: "failed", note });
  }
});

test.each([
  [{ projects: { shop: {} } }, /projects.shop.workspace/],
  [
    { projects: { shop: { workspace: ".", allowedPeers: ["b".repeat(32)] } } },
    /must be in the worker's allowedPeers too/,
  ],
  [{ budget: { usdPerTask: "$5" } }, /budget.usdPerTask/],
  [{ budget: { usdPerWeek: 5 } }, /usdPerWeek/],
])("the settings %j are refused by name", (settings, message) => {
  const { file } = configureWorker(
    { configFile: "mailbox.json" },
    { allowedPeers: ["a".repeat(32)], ...settings },
  );
  expect(() => readConfig(file)).toThrow(message);
});
