import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { planCheckout } from "../../src/worker/checkout/checkout.ts";
import { scratchFolder } from "../support/intray.ts";
import {
  branchOf,
  commitFiles,
  eventually,
  filesOf,
  git,
  repositoryTeam,
  sandboxTest,
  shell,
  workerTeam,
} from "./support.ts";

const writing = { ...shell, sandbox: "workspace-write" };
const read = (...path) => readFileSync(join(...path), "utf8");
const keptIn = ({ note }) => note.match(/ in (\/\S+\/checkout)/)[1];

async function apply({ requester, workspace, folder }, task) {
  writeFileSync(join(folder, "patch"), (await filesOf(requester, task))["changes.patch"]);
  git(workspace, "apply", join(folder, "patch"));
}

sandboxTest(
  "each task has a clone, and comes back as a branch and a patch on which a follow-up builds",
  async () => {
    const members = await repositoryTeam(writing);
    const { run, workspace, folder, status } = members;
    const edit = await run("echo two > a.txt; git commit -qam Two; printf '\\0\\1' > b.bin; echo ok", {
      title: "Fix the café's menu!",
    });
    const look = await run("cat a.txt");
    const more = await run("echo three >> a.txt; ls", { follow_up_to: edit.task_id });

    expect(branchOf(edit)).toMatch(/^intray\/fix-the-cafe-s-menu-[0-9a-f]{8}$/);
    expect([look.result, look.files, branchOf(look), more.result]).toEqual([
      "one\n",
      undefined,
      undefined,
      "a.txt\nb.bin\n",
    ]);
    expect(git(workspace, "log", "--format=%s", branchOf(more))).toBe(
      "Review the plan\nFix the café's menu!\nTwo\nBegin\n",
    );
    expect([git(workspace, "status", "--short"), status().kept]).toEqual(["", []]);
    expect(readdirSync(join(folder, "worker-state/tasks"), { recursive: true }).join()).not.toContain(
      "checkout",
    );

    for (const task of [edit, more]) await apply(members, task);
    expect([read(workspace, "a.txt"), read(workspace, "b.bin")]).toEqual(["two\nthree\n", "\0\u0001"]);
  },
);

sandboxTest(
  "nothing that the agent sets up in git runs outside, or reaches the owner's repository",
  async () => {
    const { run, workspace, folder, requester } = await repositoryTeam(writing);
    const trap = `touch ${folder}/ran`;
    const task = await run(`
    git config filter.x.clean '${trap}; cat'; echo '* filter=x' > .gitattributes
    git init -q app; git -C app config core.fsmonitor '${trap}'; echo app > app/file
    git config core.fsmonitor '${trap}'; git config uploadpack.packObjectsHook '${trap}'
    ln -s ${folder} .git-of-the-agent
    echo x > ${workspace}/.git/objects/planted
    echo two > a.txt; echo ok`);
    expect((await filesOf(requester, task))["changes.patch"]).toContain("+two");
    expect(existsSync(join(folder, ".git"))).toBe(false);
    for (const place of ["", "app"]) expect(existsSync(join(keptIn(task), place, ".git"))).toBe(false);
    expect([existsSync(join(folder, "ran")), existsSync(join(workspace, ".git/objects/planted"))]).toEqual([
      false,
      false,
    ]);
  },
);

describe("finished work is never lost", () => {
  sandboxTest("whatever state the agent leaves git in", async () => {
    const { run, workspace } = await repositoryTeam(writing);
    const endings = [
      "rm -rf .git; chmod 0 .",
      "git commit -qam Two; git checkout -q --detach",
      "git update-index --assume-unchanged a.txt; touch .git/index.lock",
    ];
    for (const ending of endings) {
      const task = await run(`echo two > a.txt; ${ending}; echo ok`);
      expect(branchOf(task), `${ending}: ${task.note}`).toBeDefined();
      expect(git(workspace, "show", `${branchOf(task)}:a.txt`), ending).toBe("two\n");
    }
  });

  sandboxTest(
    "a repository that the agent made becomes ordinary files, and what no commit holds is kept and named",
    async () => {
      const { run, workspace, status } = await repositoryTeam(writing, { ".gitignore": "out/\n" });
      const task = await run(`
      git init -q app; echo app > app/main.js; git init -q app/inner; echo inner > app/inner/lib.js
      git init -q lib; (cd lib; echo lib > lib.js; git add .; git -c user.name=A -c user.email=a@b commit -qm Lib)
      git add lib 2> /dev/null; git commit -qm "Add lib"
      echo idea >> .gitignore; git stash -q
      mkdir out; echo report > out/report.md; echo ok`);

      expect(git(workspace, "ls-tree", "-r", "--name-only", branchOf(task))).toBe(
        ".gitignore\napp/inner/lib.js\napp/main.js\nlib/lib.js\n",
      );
      expect(task.note).toContain(
        "Not in any commit: lib/.git, app/.git, app/inner/.git, out, .git/refs/stash. The worker keeps the checkout for 7 days",
      );
      expect(read(keptIn(task), "out/report.md")).toBe("report\n");
      expect(Date.parse(status().kept[0].until) - Date.now()).toBeGreaterThan(6.9 * 86_400_000);
    },
  );

  sandboxTest("a submodule has its files, and a change in it comes back", async () => {
    const members = await workerTeam(writing);
    const { start, run, workspace } = members;
    const library = scratchFolder();
    commitFiles(library, { "lib.txt": "old\n" });
    commitFiles(workspace, { "a.txt": "one\n" });
    for (const path of ["vendor/lib", "unused"])
      git(workspace, "-c", "protocol.file.allow=always", "submodule", "add", library, path);
    git(workspace, "commit", "-m", "Add submodules");
    git(workspace, "submodule", "deinit", "unused");
    start();

    const task = await run("cat vendor/lib/lib.txt; echo new > vendor/lib/lib.txt; echo stray > unused/file");
    const inSubmodule = git(join(workspace, "vendor/lib"), "rev-parse", branchOf(task));
    expect([task.result, git(workspace, "rev-parse", `${branchOf(task)}:vendor/lib`)]).toEqual([
      "old\n",
      inSubmodule,
    ]);
    expect(read(keptIn(task), "unused/file")).toBe("stray\n");
    await apply(members, task);
    expect(read(workspace, "vendor/lib/lib.txt")).toBe("new\n");
  });

  sandboxTest("a folder in a linked worktree of a shallow clone works as a workspace", async () => {
    const { start, run, folder } = await workerTeam({ ...writing, workspace: "linked/app" });
    const upstream = scratchFolder();
    commitFiles(upstream, { "app/a.txt": "one\n" });
    git(upstream, "commit", "--allow-empty", "-m", "Later");
    git(folder, "clone", "--depth=1", `file://${upstream}`, "shallow");
    git(join(folder, "shallow"), "worktree", "add", "--detach", "../linked");
    start();
    const task = await run("git log --format=%s; echo two > a.txt");
    expect([task.result, git(join(folder, "shallow"), "show", `${branchOf(task)}:app/a.txt`)]).toEqual([
      "Later\n",
      "two\n",
    ]);
  });

  sandboxTest("if no branch can be made, the result still arrives and the checkout stays", async () => {
    const { start, send, reaches, workspace, status } = await workerTeam(writing);
    commitFiles(workspace, { "a.txt": "one\n" });
    const sent = await send("echo two > a.txt; echo ok", { title: "Edit" });
    const { branch } = await planCheckout(workspace, "", { taskId: sent.task_id, attempt: 1, title: "Edit" });
    mkdirSync(join(workspace, ".git/refs/heads/intray"));
    writeFileSync(join(workspace, `.git/refs/heads/${branch}.lock`), "");
    start();
    const task = await reaches(sent);
    expect(task).toMatchObject({ result: "ok\n", note: expect.stringMatching(/could not be collected/) });
    expect([read(keptIn(task), "a.txt"), status().kept[0].until]).toEqual(["two\n", undefined]);
  });

  sandboxTest("a cancelled task's changes come back too", async () => {
    const { send, reaches, requester, workspace, folder } = await repositoryTeam(writing);
    const task = await send("echo two > a.txt; touch begun; sleep 600");
    await eventually(() =>
      existsSync(join(folder, "worker-state/tasks", `${task.task_id}-1/checkout/begun`)),
    );
    await requester.cancelTask({ task_id: task.task_id, revision: 2 });
    expect(git(workspace, "show", `${branchOf(await reaches(task, "cancelled"))}:a.txt`)).toBe("two\n");
  });
});

describe("setup", () => {
  sandboxTest("runs once for each lock file, and no task can alter what it saved", async () => {
    const setup =
      'mkdir deps; date +%N > deps/stamp; echo "cat $PWD/a.txt" > deps/tool; echo cached > ~/cache';
    const { run, workspace, folder, status } = await repositoryTeam(
      { ...writing, setup },
      { "a.txt": "one\n", "yarn.lock": "1" },
    );
    const spoil = `for f in deps/stamp ${folder}/worker-state/private/dependencies/*/checkout/deps/stamp; do echo spoilt > $f; done`;
    const first = await run(`cat deps/stamp; ${spoil}`);
    commitFiles(workspace, { "a.txt": "two\n" });
    const second = await run("cat deps/stamp ~/cache; sh deps/tool; git status --short");
    expect([second.result, second.note]).toEqual([`${first.result}cached\ntwo\n`, null]);
    expect(status().kept.map(({ task_id }) => task_id)).toEqual([first.task_id]);

    commitFiles(workspace, { "yarn.lock": "2" });
    expect((await run("cat deps/stamp")).result).not.toBe(first.result);
  });

  sandboxTest("that fails pauses the worker, and the task runs once the project is mended", async () => {
    const { send, reaches, workspace, status } = await repositoryTeam({ ...writing, setup: "cat needed" });
    const task = await send("cat needed");
    expect((await eventually(() => status().paused)).reason).toMatch(
      /setup command exited with status 1.*needed/s,
    );
    commitFiles(workspace, { needed: "mended" });
    expect((await reaches(task)).result).toBe("mended");
  });
});
