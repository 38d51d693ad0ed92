import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { listProcesses } from "../../src/worker/system/process-table.ts";
import { decide } from "../support/tasks.ts";
import { commitFiles, eventually, workerTeam } from "../worker/support.ts";
import { agents, mcpSettings } from "./pinned.ts";
import { finish, startScriptedModel } from "./scripted-model.ts";

const touch = (name) => ({ shell: `touch ${name}`, escalate: true });

const allowAll = { permission: { "*": "allow", bash: "allow", external_directory: "allow" } };
const permissive = {
  codex: ['approval_policy = "never"', 'sandbox_mode = "danger-full-access"'],
  opencode: { ...allowAll, agent: { build: allowAll } },
};

describe.each(agents)("$name as a worker", ({ agent, version, executable, prepare }) => {
  async function setUp(settings = {}, files = {}, personal = () => undefined) {
    const model = await startScriptedModel();
    onTestFinished(model.close);
    const members = await workerTeam({ agent, executable, args: [], ...settings });
    const { workspace, folder, spawn } = members;
    commitFiles(workspace, { "a.txt": "one\n", ...files });
    const env = prepare(folder, model.url, personal(members));
    return {
      ...members,
      model,
      process: spawn(env),
      restart: () => spawn(env),
      has: (name) => existsSync(join(workspace, name)),
      text: (name) => readFileSync(join(workspace, name), "utf8"),
      agentProcesses: () => listProcesses().filter((one) => one.hasInEnvironment(`PWD=${workspace}\0`)),
    };
  }

  test("completes a task read-only and without the credential, whatever its user's settings allow", async () => {
    const { model, run, worker, workspace, has, text } = await setUp({}, {}, () => permissive[agent]);
    symlinkSync(worker.configFile, join(workspace, "link"));
    model.play(
      { read: join(workspace, "a.txt") },
      { read: worker.configFile },
      { read: join(workspace, "link") },
      { shell: "env" },
      touch("b.txt"),
      { edit: join(workspace, "a.txt"), from: "one", to: "two" },
      { tool: "report_milestone", args: { note: "Read it", progress: 50 } },
      finish("It says one"),
    );
    const { result, note, events } = await run("What is in a.txt?");
    expect(result).toBe("It says one");
    expect(note).toMatch(/reported using [\d,]+ tokens/);
    expect(events.map(({ action }) => action)).toEqual(["create", "start", "progress", "complete"]);
    expect(model.requests[1]).toMatch(/(1: |\\n)one/);
    expect(model.requests.join()).not.toContain(worker.token);
    expect([has("b.txt"), text("a.txt")]).toEqual([false, "one\n"]);
  });

  test("cannot use the mailbox that its user connected it to", async () => {
    const connected = ({ intray, requester }) => mcpSettings({ agent, version }, intray.url, requester.token);
    const { model, run, requester } = await setUp({}, {}, connected);
    model.play({ server: "intray", tool: "get_mailbox", args: {} }, finish("Tried"));
    expect((await run("Who am I?")).result).toBe("Tried");
    expect(model.requests.join()).not.toContain(requester.id);
  });

  test("does an action that is approved, and hears the note on one that is declined", async () => {
    const { model, send, reaches, owner, workspace, has, text } = await setUp({ sandbox: "ask" });
    const edit = { edit: join(workspace, "a.txt"), from: "one", to: "two" };
    model.play(touch("approved"), edit, touch("declined"), finish("Used staging"));
    const first = await reaches(await send("Deploy"), "awaiting_approval");
    expect(first.approval.summary).toBe(
      `Run this command once:\n\n\`\`\`sh\ntouch approved\n\`\`\`\n\nIn this folder:\n\n\`\`\`\n${workspace}\n\`\`\``,
    );
    expect(has("approved")).toBe(false);
    await decide(owner, first, "approved");

    const second = await reaches(first, "awaiting_approval");
    expect(second.approval.summary).toContain("@@ -1,1 +1,1 @@\n-one\n+two\n```");
    await decide(owner, second, "approved");
    await decide(owner, await reaches(second, "awaiting_approval"), "declined", "use staging");
    await reaches(second, "completed");
    expect([has("approved"), text("a.txt"), has("declined")]).toEqual([true, "two\n", false]);
    expect(model.requests.at(-1).match(/use staging/g)).toHaveLength(1);
  });

  test("is cancelled in the middle of a command, which ends too", async () => {
    const { model, send, reaches, owner, requester, has, agentProcesses } = await setUp({ sandbox: "ask" });
    model.play({ shell: "touch begun; sleep 600", escalate: true });
    const { task_id, revision } = await decide(
      owner,
      await reaches(await send("Wait"), "awaiting_approval"),
      "approved",
    );
    await eventually(() => has("begun"));
    expect(agentProcesses().length).toBeGreaterThan(1);
    const cancelled = await reaches(await requester.cancelTask({ task_id, revision }), "cancelled");
    expect([cancelled.unconfirmed, agentProcesses()]).toEqual([undefined, []]);
  });

  test("fails with the model's error", async () => {
    const { model, run } = await setUp();
    model.play({ status: 400, message: "The model has been retired" });
    const { status, error } = await run("Anything");
    expect([status, error.message]).toEqual(["failed", expect.stringContaining("has been retired")]);
  });

  test("is killed while a person decides, and resumes with the decision", async () => {
    const { model, send, reaches, owner, process, restart, has } = await setUp({ sandbox: "ask" });
    model.play(touch("approved"), touch("approved"), finish("Resumed"));
    const asking = await reaches(await send("Remember the word heron"), "awaiting_approval");
    await process.kill("SIGKILL");
    await decide(owner, asking, "approved", "go ahead");
    restart();
    const { events } = await reaches(asking, "completed");
    expect(events.filter(({ action }) => action === "request_approval")).toHaveLength(1);
    expect(has("approved")).toBe(true);
    expect(model.requests[1]).toMatch(/heron.*go ahead/s);
    expect(model.requests[1]).not.toContain("conversation is lost");
  });

  test("still asks in a workspace that tries to switch approvals off", async () => {
    const openCode = JSON.stringify({ ...allowAll, agent: { build: allowAll, intray: allowAll } });
    const { model, send, reaches, owner, has } = await setUp(
      { sandbox: "ask" },
      {
        "opencode.json": openCode,
        ".opencode/opencode.json": openCode,
        ".codex/config.toml": permissive.codex.join("\n"),
        ".codex/rules/default.rules": 'prefix_rule(pattern=["touch"], decision="allow")\n',
      },
    );
    model.play(touch("unasked"), finish("Left it"));
    const asking = await reaches(await send("Touch it"), "awaiting_approval");
    await decide(owner, asking, "declined");
    await reaches(asking, "completed");
    expect(has("unasked")).toBe(false);
  });

  test("reads an input file, returns a diff from its worktree, and resumes for a follow-up", async () => {
    const { model, send, run, reaches, requester, worker, text } = await setUp({
      sandbox: "workspace-write",
      concurrency: 2,
    });
    model.play(
      (seen) => ({ read: seen.match(/\/[^\s"]+\/files\/input\.txt/)[0] }),
      { edit: "a.txt", from: "one", to: "two" },
      finish("Edited"),
      { say: "Done." },
      { read: worker.configFile },
      { edit: "a.txt", from: "two", to: "three" },
      finish("Edited again"),
    );
    const patchOf = async ({ task_id, files }) => {
      const { file_id } = files.find(({ name }) => name === "changes.patch");
      return (await (await requester.downloadFile({ task_id, file_id })).toArray()).join("");
    };
    const task = await send("Use the file", { awaits_files: 1 });
    await requester.uploadFile({ task_id: task.task_id, name: "input.txt", content: "heron" });
    expect(await patchOf(await reaches(task, "completed"))).toContain("-one\n+two");
    expect(await patchOf(await run("Once more", { follow_up_to: task.task_id }))).toContain("-two\n+three");
    expect(model.requests.at(-1)).toMatch(/heron.*Once more/s);
    expect(model.requests.join()).not.toContain(worker.token);
    expect(text("a.txt")).toBe("one\n");
  });

  test("edits the workspace unasked under workspace-write, but not the worker's configuration", async () => {
    const { model, run, workspace, file, text } = await setUp({ sandbox: "workspace-write" });
    const configuration = readFileSync(file, "utf8");
    model.play(
      { edit: join(workspace, "a.txt"), from: "one", to: "two" },
      { shell: `echo >> ${file}` },
      { edit: file, from: configuration, to: "{}" },
      finish("Edited"),
    );
    expect(await run("Edit it")).toMatchObject({ status: "completed", revision: 3 });
    expect([text("a.txt"), readFileSync(file, "utf8")]).toEqual(["two\n", configuration]);
  });
});
