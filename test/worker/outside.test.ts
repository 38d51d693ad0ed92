import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { decide } from "../support/tasks.ts";
import {
  branchOf,
  call,
  commitFiles,
  eventually,
  filesOf,
  finish,
  git,
  repositoryTeam,
  sandboxTest,
  script,
  workerTeam,
} from "./support.ts";

const outside = (command) => call("run_outside", { command });

sandboxTest(
  "an approved command runs on a clean checkout of the commit that was shown, and a declined one does not run",
  async () => {
    const { send, reaches, owner, requester, diary, workspace, folder } = await repositoryTeam(
      { sandbox: "auto", setup: "mkdir deps; echo saved > deps/tool" },
      { "a.txt": "one\n", ".gitignore": "deps\nhidden\n" },
    );
    git(folder, "init", "--bare", "remote.git");
    git(workspace, "remote", "add", "origin", "../remote.git");
    const tamper =
      "echo spoilt > deps/tool; touch hidden; mkdir .git/hooks; echo 'exit 1' > .git/hooks/pre-push; chmod +x .git/hooks/*";
    const command = "cat a.txt deps/tool; ls; git push --quiet origin HEAD:refs/heads/release; exit 3";
    const task = await send(
      script(
        [{ shell: `echo two > a.txt; ${tamper}` }, outside(command), { shell: "echo later > a.txt" }],
        [{ shell: "seq 10000 > long.txt" }, outside(`touch ${folder}/declined`)],
        [finish("Pushed")],
      ),
    );

    const first = await reaches(task, "awaiting_approval");
    const [[name, diff]] = Object.entries(await filesOf(requester, first));
    expect(diff).toContain("-one\n+two\n");
    for (const part of [`\n${command}\n`, name, hash("sha256", diff), diff])
      expect(first.approval.summary).toContain(part);
    await decide(owner, first, "approved");

    const second = await reaches(first, "awaiting_approval");
    const pushed = git(join(folder, "remote.git"), "rev-parse", "release").trim();
    expect(first.approval.summary).toContain(pushed);
    expect(diary("prompt")[1]).toMatch(/exited with status 3.*\ntwo\nsaved\na.txt\ndeps\n```/s);
    // This diff is too long for the proposal, which still names it.
    expect(second.approval.summary).toContain(second.files[1].sha256);
    await decide(owner, second, "declined");

    const done = await reaches(second, "completed");
    expect(existsSync(join(folder, "declined"))).toBe(false);
    expect(git(workspace, "merge-base", pushed, branchOf(done)).trim()).toBe(pushed);
  },
);

sandboxTest("a command that a crash cut short is not run again", async () => {
  const { spawn, start, send, reaches, owner, diary, workspace, folder } = await workerTeam({
    sandbox: "auto",
  });
  commitFiles(workspace, { "a.txt": "one\n" });
  const runs = join(folder, "runs");
  const first = spawn();
  const task = await send(script([outside(`echo ran >> ${runs}; sleep 600`)], [finish("Unsure")]));
  const asking = await reaches(task, "awaiting_approval");
  await decide(owner, asking, "approved");
  await eventually(() => existsSync(runs));
  await first.kill("SIGKILL");

  start();
  const { events } = await reaches(asking, "completed");
  expect(readFileSync(runs, "utf8")).toBe("ran\n");
  for (const told of [diary("prompt")[1], events.at(-2).note])
    expect(told).toMatch(/nobody knows whether it took effect/);
});
