import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { signIn } from "../../src/client/index.ts";
import { cliJson, root, startCli, startProgram } from "../support/cli.ts";
import { scratchFolder } from "../support/intray.ts";
import { decide } from "../support/tasks.ts";

const email = "owner@example.com";
const example = join(root, "examples/publish/run.js");

async function decideAt(page, password, decision) {
  const { origin, pathname } = new URL(page);
  const owner = await signIn({ url: origin, email, password });
  await decide(owner, await owner.getTask({ task_id: pathname.split("/").at(-1) }), decision);
}

test("demo --auto reaches the result through a real decision, and leaves nothing behind", async () => {
  const folder = scratchFolder();
  const task = await cliJson(["demo", "--auto"], { env: { TMPDIR: folder, HOME: folder }, cwd: folder });
  expect(task.result).toMatch(/^## Added\n.*\n.*\n\n## Fixed/);
  expect(task.events).toContainEqual(expect.objectContaining({ actor: "owner", action: "approve" }));
  expect(readdirSync(folder)).toEqual([]);
});

test("the demo waits for its person, and heeds a decline", async () => {
  const demo = startCli(["demo"]);
  const [, page, password] = await demo.printed(/Page +(\S+)\n.*\nPassword +(\S+)\n/, "stderr");
  await decideAt(page, password, "declined");
  const { status, stdout } = await demo.exited;
  expect([status, JSON.parse(stdout).status]).toEqual([1, "failed"]);
});

test("an interrupted demo removes its data", async () => {
  const TMPDIR = scratchFolder();
  const demo = startCli(["demo"], { env: { TMPDIR } });
  await demo.printed(/Password/, "stderr");
  expect((await demo.stop("SIGINT")).status).toBe(0);
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test("the example drafts, reviews twice, and publishes only once a person approves", async () => {
  const cwd = scratchFolder();
  const run = startProgram(process.execPath, [example], { cwd });
  const [, page, password] = await run.printed(/Decide at (\S+), .* password (\S+)\n/);
  expect(readdirSync(cwd)).toEqual([]);
  await decideAt(page, password, "approved");

  const { status, stdout, stderr } = await run.exited;
  expect(status, stderr).toBe(0);
  expect(stdout).toContain("longest sentence has 10 words");
  expect(stdout).toContain("need a source: 7 days");
  expect(readFileSync(join(cwd, "published/article.md"), "utf8")).toMatch(/^# Why agents need a mailbox/);
});
