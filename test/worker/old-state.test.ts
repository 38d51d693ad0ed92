import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { decide, update } from "../support/tasks.ts";
import { branchOf, commitFiles, filesOf, finish, git, sandboxTest, script, workerTeam } from "./support.ts";

sandboxTest(
  "a state folder and a configuration of version 0.1 carry on with all that they hold",
  async () => {
    const { start, send, run, reaches, worker, owner, requester, workspace, folder, status, diary } =
      await workerTeam({
        sandbox: "workspace-write",
        concurrency: 2,
        pollSeconds: 5,
      });
    commitFiles(workspace, { "a.txt": "one\n" });
    const base = git(workspace, "rev-parse", "HEAD").trim();
    const state = join(folder, "worker-state");
    const write = (path, record) => {
      mkdirSync(dirname(join(state, path)), { recursive: true });
      writeFileSync(join(state, path), typeof record === "string" ? record : JSON.stringify(record));
    };
    const usage = { tokens: 0, earlierCost: 0 };
    /** Writes an entry and a worktree as version 0.1 did. */
    const begin = async (text, fields) => {
      const task = await update(
        worker,
        await send(script([{ shell: "cat a.txt" }, finish("Went on")])),
        "start",
      );
      const root = join(state, "worktrees", `${task.task_id}-1`);
      git(workspace, "worktree", "add", "--detach", root, base);
      writeFileSync(join(root, "a.txt"), text);
      const entry = {
        taskId: task.task_id,
        attempt: 1,
        title: task.title,
        mark: randomUUID(),
        spentMs: 5,
        usage,
        subtasks: [],
      };
      write(`private/journal/${task.task_id}-1.json`, {
        ...entry,
        worktree: { root, folder: root, base },
        ...fields,
      });
      return task;
    };

    const finished = await begin("finished\n", { outcome: { action: "complete", result: "Done before" } });
    const ask = { action: "request_approval", note: "Go on?", after: 2 };
    const waiting = await update(worker, await begin("half done\n", { ask, resting: true }), ask.action, {
      note: ask.note,
    });
    await decide(owner, waiting, "approved");

    const earlier = await update(worker, await update(worker, await send("Earlier"), "start"), "complete", {
      result: "Edited",
    });
    writeFileSync(join(workspace, "a.txt"), "earlier\n");
    const end = git(workspace, "stash", "create").trim();
    git(workspace, "checkout", "a.txt");
    write(`private/conversations/${earlier.task_id}.json`, {
      taskId: earlier.task_id,
      worktree: { root: join(state, "worktrees/gone"), folder: join(state, "worktrees/gone"), base, end },
      usage,
      requesterId: requester.id,
      setting: JSON.stringify(["acp", workspace, true]),
      endedAt: Date.now(),
    });
    const kept = {
      task_id: earlier.task_id,
      title: "Late",
      reason: "It came too late.",
      folder: join(state, "private/kept/late"),
    };
    write("private/kept/late.json", kept);
    write("private/kept/late/result.txt", "A late result");

    start();
    for (const [task, result, text] of [
      [finished, "Done before", "finished\n"],
      [waiting, "Went on", "half done\n"],
    ]) {
      const done = await reaches(task, "completed");
      expect(branchOf(done), done.note).toBeDefined();
      expect([done.result, git(workspace, "show", `${branchOf(done)}:a.txt`)]).toEqual([result, text]);
      expect((await filesOf(requester, done))["changes.patch"]).toContain(`+${text}`);
    }
    await run(script([{ shell: "cat a.txt" }, finish("Followed")]), { follow_up_to: earlier.task_id });
    expect(diary("output")).toEqual(["half done\n", "earlier\n"]);
    expect([status().kept, git(workspace, "worktree", "list").trim().split("\n").length]).toEqual([
      [kept],
      1,
    ]);
  },
);
