import { hash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { diffNamedIn } from "../../src/contract/proposed-diff.ts";
import { cancel, decide } from "../support/tasks.ts";
import {
  approvalsAsked,
  commitFiles,
  configureWorker,
  eventually,
  filesOf,
  finish,
  git,
  reaches as reachesAs,
  repositoryTeam,
  sandboxTest,
  script,
  shell,
  startedTeam,
  workerTeam,
} from "./support.ts";

const cloning = { worktrees: true };
const command = { ...shell, ...cloning };
const files = { "a.txt": "one\n", "b.txt": "one\n", ".gitignore": "local\n" };
const merge = { merge: true };
const read = (...path) => readFileSync(join(...path), "utf8");
const head = (folder, name = "HEAD") => git(folder, "rev-parse", name).trim();

/** A team whose first task has asked for a merge. */
async function proposed(request, settings = command) {
  const members = await repositoryTeam(settings, files);
  return {
    ...members,
    asking: await members.reaches(await members.send(request, merge), "awaiting_approval"),
  };
}

async function diffOf(requester, task) {
  const { name, sha256 } = diffNamedIn(task.approval.summary);
  const diff = (await filesOf(requester, task))[name];
  expect(hash("sha256", diff)).toBe(sha256);
  return diff;
}

describe("a check", () => {
  sandboxTest("runs in the sandbox on a fresh checkout, and its failure goes back to the agent", async () => {
    const check = "cat deps/tool a.txt; test ! -e local && test ! -e ../../home/diary && grep -q three a.txt";
    const { run, diary, workspace } = await repositoryTeam(
      { sandbox: "auto", setup: "mkdir deps; echo saved > deps/tool", check },
      files,
    );
    const done = await run(
      script(
        [{ shell: "echo two > a.txt; touch local; echo spoilt > deps/tool" }, finish("All tests pass")],
        [{ shell: "echo three > a.txt" }, finish("Now they do")],
      ),
    );
    expect(diary("prompt")[1]).toMatch(/it failed.*saved\ntwo\n\nIt exited with status 1/s);
    expect(done).toMatchObject({
      status: "completed",
      result: "Now they do",
      commit: head(workspace, done.branch),
      check: { command: check, status: "passed", commit: done.commit, output: "saved\nthree" },
    });
  });

  test("that keeps failing is given back three times, and then reported apart from the agent's words", async () => {
    const { run, diary } = await repositoryTeam({ check: "echo broken; false" });
    const done = await run(script(...Array(5).fill([{ write: ["a.txt", "two"] }, finish("All tests pass")])));
    expect(diary("prompt")).toHaveLength(4);
    expect(done).toMatchObject({
      status: "completed",
      result: "All tests pass",
      check: { status: "failed" },
    });
    expect(done.note).toMatch(/^The project's check fails on this work/);
  });

  test("installs again if the agent changed a lock file, and does not run if it changed nothing", async () => {
    const { run } = await repositoryTeam(
      { ...shell, setup: "cp yarn.lock installed", check: "cmp yarn.lock installed" },
      { "yarn.lock": "one\n" },
    );
    expect((await run("echo two > yarn.lock; echo ok")).check.status).toBe("passed");
    expect((await run("echo ok")).check).toBeUndefined();
  });
});

describe("a merge", () => {
  test("goes back to the agent with a decline's note, and then lands exactly the approved commit", async () => {
    const request = script(
      [{ shell: "echo two > a.txt" }, finish("First try")],
      [{ shell: "echo three > a.txt; git commit -q --amend -am Three" }, finish("Second try")],
    );
    const { asking, reaches, owner, requester, diary, workspace } = await proposed(request, {
      check: "true",
    });
    const began = head(workspace);
    expect(asking.approval.summary).toMatch(
      new RegExp(`^Merge commit \`${asking.commit}\`.*passed.*First try`, "s"),
    );
    expect(await diffOf(requester, asking)).toContain("-one\n+two\n");
    await decide(owner, asking, "declined", "a.txt:1 Make it three");

    const again = await reaches(asking, "awaiting_approval");
    expect(diary("prompt")[1]).toContain("a.txt:1 Make it three");
    expect([again.branch, head(workspace, again.branch), head(workspace)]).toEqual([
      asking.branch,
      again.commit,
      began,
    ]);
    // Neither the owner's unrelated edit nor a later commit on the branch is any part of what was approved.
    writeFileSync(join(workspace, "b.txt"), "mine\n");
    const later = git(workspace, "commit-tree", "-p", again.commit, "-m", "Later", "HEAD^{tree}").trim();
    git(workspace, "branch", "--force", again.branch, later);
    await decide(owner, again, "approved");

    const done = await reaches(again, "completed");
    expect([done.result, head(workspace), head(workspace, again.branch)]).toEqual([
      "Second try",
      again.commit,
      later,
    ]);
    expect(done.note).toContain("was merged into");
    expect([read(workspace, "a.txt"), git(workspace, "status", "--short")]).toEqual([
      "three\n",
      " M b.txt\n",
    ]);
  });

  test("that is declined with no note leaves the work on its branch", async () => {
    const { asking, reaches, owner, workspace } = await proposed("echo two > a.txt; echo ok");
    await decide(owner, asking, "declined");
    const done = await reaches(asking, "completed");
    expect([read(workspace, "a.txt"), git(workspace, "show", `${done.branch}:a.txt`)]).toEqual([
      "one\n",
      "two\n",
    ]);
  });

  test("is not made if the task is cancelled instead, and the agent's result is kept", async () => {
    const { asking, reaches, owner, workspace, status } = await proposed(
      "echo two > a.txt; echo The account",
    );
    await cancel(owner, asking);
    const { branch } = await reaches(asking, "cancelled");
    const kept = await eventually(() => status().kept[0]);
    expect([read(workspace, "a.txt"), head(workspace, branch), read(kept.folder, "result.txt")]).toEqual([
      "one\n",
      asking.commit,
      "The account\n",
    ]);
  });

  test("follows its target when that has moved, and the owner has gone to another branch", async () => {
    const { asking, reaches, owner, workspace } = await proposed("echo two > a.txt; echo ok");
    const target = git(workspace, "branch", "--show-current").trim();
    commitFiles(workspace, { "b.txt": "mine\n" });
    const moved = head(workspace);
    git(workspace, "switch", "--create", "elsewhere");
    await decide(owner, asking, "approved");
    await reaches(asking, "completed");
    expect(git(workspace, "log", "-1", "--format=%P", target)).toBe(`${moved} ${asking.commit}\n`);
    expect([head(workspace), read(workspace, "a.txt")]).toEqual([moved, "one\n"]);
  });

  test.each([
    ["conflicts", { "a.txt": "mine\n" }, /conflicts with it/],
    ["fails the check", { "b.txt": "two\n" }, /fails the check.*status 1/s],
  ])("that %s with a moved target is resolved by the agent, and asked for again", async (_, change, told) => {
    const resolve = "git merge -s ours --no-edit theirs; git checkout theirs -- b.txt; echo three > a.txt";
    const { asking, reaches, owner, requester, diary, workspace, folder } = await proposed(
      script(
        [{ shell: "echo two > a.txt" }, finish("First")],
        [{ shell: `git branch theirs $(cat ../../../../moved); ${resolve}` }, finish("Resolved")],
      ),
      { check: "test $(cat a.txt b.txt | grep -c two) -lt 2" },
    );
    commitFiles(workspace, change);
    const moved = head(workspace);
    writeFileSync(join(folder, "moved"), moved);
    await decide(owner, asking, "approved");

    const again = await reaches(asking, "awaiting_approval");
    expect(head(workspace)).toBe(moved);
    expect(diary("prompt")[1]).toMatch(told);
    expect(diary("prompt")[1]).toContain(`git merge ${moved}`);
    expect(await diffOf(requester, again)).not.toContain("b.txt");
    await decide(owner, again, "approved");
    await reaches(again, "completed");
    expect(head(workspace)).toBe(again.commit);
  });

  test("is asked for again if the target has lost a commit that the diff did not show", async () => {
    const members = await workerTeam(command);
    const { send, reaches, owner, requester, workspace } = members;
    commitFiles(workspace, files);
    commitFiles(workspace, { "secret.txt": "withdrawn\n" });
    members.start();
    const asking = await reaches(await send("echo two > a.txt; echo ok", merge), "awaiting_approval");
    git(workspace, "reset", "--hard", "HEAD^");
    await decide(owner, asking, "approved");
    expect(await diffOf(requester, await reaches(asking, "awaiting_approval"))).toContain("+withdrawn");
    expect(existsSync(join(workspace, "secret.txt"))).toBe(false);
  });

  test.each([
    ["an edited file", "a.txt"],
    ["an ignored file", "local"],
  ])("never touches %s that is in the way, and a retry asks again", async (_, name) => {
    const { asking, reaches, owner, workspace } = await proposed(
      `echo two > ${name}; git add -f ${name}; git commit -qm Two; echo ok`,
    );
    git(workspace, "config", "merge.autoStash", "true");
    const began = head(workspace);
    writeFileSync(join(workspace, name), "mine\n");
    await decide(owner, asking, "approved");
    const failed = await reaches(asking, "failed");
    expect(failed.note).toMatch(new RegExp(`not merged.*in the way.*${name}.*on the branch`, "s"));
    expect([head(workspace), read(workspace, name), head(workspace, failed.branch)]).toEqual([
      began,
      "mine\n",
      asking.commit,
    ]);

    git(workspace, "stash", "--all");
    const again = await reaches(await owner.retryTask({ task_id: failed.task_id }), "awaiting_approval");
    expect(again.commit).toBe(asking.commit);
  });

  test("happens once, although the worker is killed before the decision and after the merge", async () => {
    const { spawn, start, send, reaches, owner, workspace, folder } = await workerTeam(command);
    commitFiles(workspace, files);
    const first = spawn();
    const asking = await reaches(await send("echo two > a.txt; echo ok", merge), "awaiting_approval");
    await first.kill("SIGKILL");
    await decide(owner, asking, "approved");
    // This is what the worker would have done last, had it died between the merge and its journal.
    git(workspace, "merge", "--no-ff", "--no-edit", asking.commit);
    const merged = head(workspace);

    start();
    const done = await reaches(asking, "completed");
    expect([head(workspace), done.result, approvalsAsked(done)]).toEqual([merged, "ok\n", 1]);
    await eventually(() => !existsSync(join(folder, "worker-state/tasks", `${done.task_id}-1`, "checkout")));
  });

  test("is the project's own command, if it names one", async () => {
    const mergeCommand =
      'git push -q origin "$INTRAY_COMMIT:refs/heads/$INTRAY_BRANCH" && echo "Opened for $INTRAY_TARGET"';
    const { asking, reaches, owner, workspace, folder } = await proposed("echo two > a.txt; echo ok", {
      ...command,
      mergeCommand,
    });
    git(folder, "init", "--bare", "remote.git");
    git(workspace, "remote", "add", "origin", "../remote.git");
    expect(asking.approval.summary).toContain(mergeCommand);
    await decide(owner, asking, "approved");
    const done = await reaches(asking, "completed");
    expect(done.note).toContain(`Opened for ${git(workspace, "branch", "--show-current")}`);
    expect([head(join(folder, "remote.git"), done.branch), read(workspace, "a.txt")]).toEqual([
      asking.commit,
      "one\n",
    ]);
  });

  test("is not proposed to someone who does not own the worker", async () => {
    const { intray, worker } = await workerTeam();
    const stranger = await intray.mailbox(await intray.person());
    await intray.pair(stranger, worker);
    const { workspace, start } = configureWorker(worker, { ...command, allowedPeers: [stranger.id] });
    commitFiles(workspace, files);
    start();
    const request = {
      recipient_id: worker.id,
      title: "Change",
      request: "echo two > a.txt; echo ok",
      ...merge,
    };
    const done = await reachesAs(stranger, await stranger.createTask(request), "completed");
    expect(done.note).toMatch(/No merge was proposed: only this worker's owner.*on the branch/s);
  });

  test("is refused before anything runs if the worker works in place", async () => {
    const { run, workspace } = await startedTeam({ ...shell, worktrees: false });
    expect(await run("touch ran; echo ok", merge)).toMatchObject({
      status: "failed",
      note: expect.stringMatching(/A merge needs/),
    });
    expect(existsSync(join(workspace, "ran"))).toBe(false);
  });
});

describe("a chain", () => {
  sandboxTest(
    "lets a second agent review the first, and its last task proposes all of the work",
    async () => {
      const members = await workerTeam(command);
      const { intray, owner, requester, send, reaches, workspace } = members;
      commitFiles(workspace, files);
      const mailbox = await intray.mailbox(owner, "reviewer");
      await intray.pair(requester, mailbox);
      const reviewer = configureWorker(mailbox, {
        workspace,
        sandbox: "read-only",
        allowedPeers: [requester.id],
      });
      const first = await send("echo two > a.txt; echo Changed", merge);
      const other = await send("git mv b.txt c.txt; echo Moved");
      const review = await send(script([{ shell: "cat a.txt c.txt" }, finish("Looks right")]), {
        recipient_id: mailbox.id,
        depends_on: [first.task_id, other.task_id],
        ...merge,
      });
      members.start();
      reviewer.start();

      expect((await reaches(first, "completed")).note).toContain(
        `task ${review.task_id} builds on this work`,
      );
      const asking = await reaches(review, "awaiting_approval");
      expect(reviewer.diary("output")).toEqual(["two\none\n"]);
      expect(reviewer.diary("prompt")[0]).toContain("echo two > a.txt; echo Changed");
      expect(await diffOf(requester, asking)).toMatch(/\+two.*rename to c.txt/s);
      await decide(owner, asking, "approved");
      await reaches(asking, "completed");
      expect([read(workspace, "a.txt"), read(workspace, "c.txt")]).toEqual(["two\n", "one\n"]);
    },
  );
});
