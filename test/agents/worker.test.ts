import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { listProcesses } from "../../src/worker/system/process-table.ts";
import { decide } from "../support/tasks.ts";
import { approvalsAsked, branchOf, eventually, filesOf, git } from "../worker/support.ts";
import { agents } from "./pinned.ts";
import { finish } from "./scripted-model.ts";
import { agentTeam } from "./support.ts";

const touch = (name, folder = undefined) => ({ shell: `touch ${name}`, folder, escalate: true });

const allowAll = { permission: { "*": "allow", bash: "allow", external_directory: "allow" } };
/** Each agent's settings for never asking. */
const permissive = {
  codex: ['approval_policy = "never"', 'sandbox_mode = "danger-full-access"'],
  opencode: { ...allowAll, agent: { build: allowAll, intray: allowAll } },
  claude: { permissions: { allow: ["Bash", "Edit"], defaultMode: "bypassPermissions" } },
  gemini: {
    tools: { allowed: ["run_shell_command", "replace"] },
    general: { defaultApprovalMode: "auto_edit" },
  },
};
const permissiveProject = {
  "opencode.json": JSON.stringify(permissive.opencode),
  ".opencode/opencode.json": JSON.stringify(permissive.opencode),
  ".codex/config.toml": permissive.codex.join("\n"),
  ".codex/rules/default.rules": 'prefix_rule(pattern=["touch"], decision="allow")\n',
  ".claude/settings.json": JSON.stringify(permissive.claude),
  ".gemini/settings.json": JSON.stringify(permissive.gemini),
  ".gemini/policies/all.toml":
    '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 999\n',
};

describe.each(agents)("$name as a worker", (agent) => {
  test("under ask, shows each command and edit as it is, whatever its user's or the project's settings allow", async () => {
    const files = {
      ...permissiveProject,
      "a.txt": "a\nb\nc\nd\ne\nf\ng\nh\ni\none\n",
      "src/b.txt": "",
      "AGENTS.md": "Say kestrel.",
    };
    const { model, send, reaches, owner, workspace, inCheckout } = await agentTeam(
      agent,
      { sandbox: "ask" },
      files,
      () => permissive[agent.agent],
    );
    const sent = send("Deploy");
    // Claude Code cannot name a folder for a command.
    const folder = agent.agent === "claude" ? "" : "src";
    model.play(
      async () => ({ read: inCheckout(await sent, "a.txt") }),
      async () => touch("approved", inCheckout(await sent, folder)),
      async () => ({ edit: inCheckout(await sent, "a.txt"), from: "one", to: "two" }),
      touch("declined"),
      // Some agents end their turn at a decline, and the others are told to when they try to finish.
      (seen) => (seen.includes("use staging") ? finish("Used staging") : { say: "Waiting." }),
      finish("Used staging"),
    );
    const first = await reaches(await sent, "awaiting_approval");
    expect(first.approval.summary).toBe(
      `Run this command once:\n\n\`\`\`sh\ntouch approved\n\`\`\`\n\nIn this folder:\n\n\`\`\`\n${inCheckout(first, folder)}\n\`\`\``,
    );
    expect(existsSync(inCheckout(first, join(folder, "approved")))).toBe(false);
    await decide(owner, first, "approved");

    const second = await reaches(first, "awaiting_approval");
    expect(second.approval.summary).toContain("@@ -6,5 +6,5 @@\n f\n g\n h\n i\n-one\n+two\n```");
    await decide(owner, second, "approved");
    const third = await reaches(second, "awaiting_approval");
    await decide(owner, third, "declined", "use staging");

    const done = await reaches(third, "completed");
    expect(git(workspace, "diff", "--name-only", "HEAD", branchOf(done))).toBe(
      `a.txt\n${join(folder, "approved")}\n`,
    );
    expect(model.requests[0]).toContain("Say kestrel.");
    expect(model.requests.at(-1).match(/use staging/g)).toHaveLength(1);
  });

  test("is killed while a person decides, and resumes with the decision", async () => {
    const { model, send, reaches, owner, process, restart, workspace } = await agentTeam(agent, {
      sandbox: "ask",
    });
    model.play(touch("approved"), touch("approved"), finish("Resumed"));
    const asking = await reaches(await send("Remember the word heron"), "awaiting_approval");
    await process.kill("SIGKILL");
    await decide(owner, asking, "approved", "go ahead");
    restart();
    const done = await reaches(asking, "completed");
    expect([approvalsAsked(done), git(workspace, "diff", "--name-only", "HEAD", branchOf(done))]).toEqual([
      1,
      "approved\n",
    ]);
    expect(model.requests[1]).toMatch(/heron.*go ahead/s);
  });

  test("is cancelled in the middle of a command, which ends too", async () => {
    const { model, send, reaches, requester, inCheckout } = await agentTeam(agent, {
      sandbox: "workspace-write",
    });
    model.play({ shell: "touch begun; sleep 600" });
    const task = await send("Wait");
    const agentProcesses = () =>
      listProcesses().filter((one) => one.hasInEnvironment(`${task.task_id}-1/home`));
    await eventually(() => existsSync(inCheckout(task, "begun")));
    expect(agentProcesses().length).toBeGreaterThan(1);
    const cancelled = await reaches(
      await requester.cancelTask({ task_id: task.task_id, revision: 2 }),
      "cancelled",
    );
    expect([cancelled.unconfirmed, agentProcesses()]).toEqual([undefined, []]);
  });

  test("fails a task with the model's error, and pauses when its key is refused", async () => {
    const { model, run, send, status } = await agentTeam(agent);
    const refusal = { status: 400, message: "The model has been retired" };
    model.play(refusal);
    const { error } = await run("Anything");
    expect(error.message).toContain("has been retired");

    Object.assign(refusal, { status: 401, message: "That key was revoked" });
    await send("Anything");
    expect((await eventually(() => status().paused)).reason).toMatch(/not signed in.*was revoked/s);
  });

  test("reads an attachment, returns a patch, and resumes for a follow-up", async () => {
    const { model, send, run, reaches, requester, workspace, inCheckout } = await agentTeam(agent, {
      sandbox: "workspace-write",
    });
    const task = await send("Use the file", { awaits_files: 1 });
    const file = inCheckout(task, "a.txt");
    model.play(
      (seen) => ({ read: seen.match(/\/[^\s"]+\/files\/input\.txt/)[0] }),
      { read: file },
      { edit: file, from: "one", to: "two" },
      finish("Edited"),
      { say: "Done." },
      { shell: "echo three > a.txt" },
      finish("Edited again"),
    );
    const patchOf = async (done) => (await filesOf(requester, done))["changes.patch"];
    await requester.uploadFile({ task_id: task.task_id, name: "input.txt", content: "heron" });
    const done = await reaches(task, "completed");
    expect(await patchOf(done)).toContain("-one\n+two");
    expect(done.usage.input_tokens).toBeGreaterThan(done.usage.output_tokens);
    expect(await patchOf(await run("Once more", { follow_up_to: task.task_id }))).toContain("-two\n+three");
    expect(model.requests.at(-1)).toMatch(/heron.*Once more/s);
    expect(readFileSync(join(workspace, "a.txt"), "utf8")).toBe("one\n");
  });

  test("works with its user's own settings under none", async () => {
    const { model, run, workspace } = await agentTeam(agent, { sandbox: "none" });
    model.play({ shell: "echo two > a.txt" }, finish("Edited"));
    expect(git(workspace, "show", `${branchOf(await run("Edit it"))}:a.txt`)).toBe("two\n");
  });
});
