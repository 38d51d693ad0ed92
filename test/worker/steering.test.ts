import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { DAY } from "../../src/contract/limits.ts";
import { team } from "../support/intray.ts";
import { cancel, decide, sendTask } from "../support/tasks.ts";
import {
  call,
  commitFiles,
  configureWorker,
  eventually,
  filesOf,
  finish,
  logUntil,
  reaches,
  repositoryTeam,
  sandboxTest,
  script,
  shell,
  startedTeam,
  workerTeam,
} from "./support.ts";

const hang = { hang: true };
const said = (words) => (entry) => entry.text === words;
const comment = (sender, { task_id }, text) => sender.commentOnTask({ task_id, text });

describe("the log", () => {
  test("shows words, plans, commands and edits while the agent is still at work", async () => {
    const { send, owner, workspace } = await startedTeam();
    const diff = {
      type: "diff",
      path: join(workspace, "a.txt"),
      oldText: "same\none\n",
      newText: "same\ntwo\n",
    };
    const task = await send(
      script([
        { say: "I will " },
        { say: "look.\nThen \u001b[31mfix" },
        { plan: [{ content: "Fix it", status: "in_progress", priority: "high" }] },
        { shell: "seq 5000; exit 1" },
        { announce: { toolCallId: "e", title: "Edit", kind: "edit", status: "completed", content: [diff] } },
        { say: "Nearly" },
        hang,
      ]),
    );
    const log = await logUntil(owner, task, said("Nearly"));
    expect(log.map(({ kind, text, status }) => [kind, text, status])).toEqual([
      ["message", "I will look.", undefined],
      ["message", "Then fix", undefined],
      ["plan", "[>] Fix it", undefined],
      ["command", "seq 5000; exit 1", "running"],
      ["output", expect.stringMatching(/^….{1990,2000}\n5000$/s), "failed"],
      ["edit", "a.txt", "running"],
      ["output", "-one\n+two", "completed"],
      ["message", "Nearly", undefined],
    ]);
    expect(log[4].step).toBe(log[3].step);
  });

  test("keeps every line of a burst, and the start and the end of a flood", async () => {
    const { run, owner } = await startedTeam(shell);
    const wordsOf = async (request) => {
      const log = await logUntil(owner, await run(`${request} >&2; echo The end >&2; echo ok`), ({ text }) =>
        text.endsWith("The end"),
      );
      return log.map(({ text }) => text).join("\n");
    };
    expect((await wordsOf("yes x | head -n 10000")).match(/^x$/gm)).toHaveLength(10_000);
    const flood = await wordsOf("seq 2000000");
    expect([flood.slice(0, 4), flood.slice(-15), /are missing here/.test(flood)]).toEqual([
      "1\n2\n",
      "2000000\nThe end",
      true,
    ]);
  });

  sandboxTest("shows what the sandbox refused", async () => {
    const { run, owner } = await startedTeam({ sandbox: "read-only" });
    const { task_id } = await run(
      script([{ shell: "curl -s --noproxy '' http://127.0.0.1:9" }, finish("Tried")]),
    );
    const { entries } = await owner.readLog({ task_id });
    expect(entries.find(({ kind }) => kind === "refusal").text).toMatch(/127.0.0.1, port 9, was refused/);
  });

  test("outlasts an outage and a restart of the worker, whole and once", async () => {
    const { intray, start, send, reaches, owner, folder, status, diary } = await workerTeam();
    const first = start();
    const gate = join(folder, "gate");
    const task = await send(
      script([{ say: "Before\n" }, { until: gate }, { say: "During\n" }, finish("Done")]),
    );
    await logUntil(owner, task, said("Before"));
    await intray.stop();
    writeFileSync(gate, "");
    await eventually(() => diary("called").length > 0 && status().problem);
    await first.stop();
    await intray.restart();

    start();
    const { task_id } = await reaches(task, "completed");
    expect((await owner.readLog({ task_id })).entries.map(({ text }) => text)).toEqual(["Before", "During"]);
  });
});

describe("a comment", () => {
  test.each([[[]], [["--forgetful"]]])(
    "interrupts the agent, and reaches the same conversation %j",
    async (flags) => {
      const { send, reaches, owner, diary } = await startedTeam({ flags });
      const task = await send(script([{ say: "Working\n" }, hang], [finish("In blue")]));
      await logUntil(owner, task, said("Working"));
      await comment(owner, task, "Make it blue");
      expect((await reaches(task, "completed")).result).toBe("In blue");
      const [first, second, ...more] = diary("prompt", true);
      expect([second.pid, second.sessionId, more]).toEqual([first.pid, first.sessionId, []]);
      expect(second.prompt).toContain("Make it blue");
    },
  );

  test("keeps an agent that has not had it from finishing", async () => {
    const { send, reaches, requester, diary, folder } = await startedTeam();
    const gate = join(folder, "gate");
    const task = await send(script([{ until: gate }, finish("In red")], [finish("In blue")]));
    await eventually(() => diary("awaiting").length > 0);
    await comment(requester, task, "Make it blue");
    writeFileSync(gate, "");
    expect((await reaches(task, "completed")).result).toBe("In blue");
    expect([...diary("reply"), ...diary("prompt")].join()).toContain("Make it blue");
  });

  test("that comes after the agent has finished starts it again, on the same branch", async () => {
    const { intray, start, send, reaches, requester, diary, folder, workspace, status } = await workerTeam({
      worktrees: true,
    });
    commitFiles(workspace, { "a.txt": "one\n" });
    const first = start();
    const gate = join(folder, "gate");
    const task = await send(
      script(
        [{ until: gate }, { write: ["a.txt", "red\n"] }, finish("In red")],
        [{ shell: "echo blue >> a.txt" }, finish("In blue")],
      ),
    );
    await eventually(() => diary("awaiting").length > 0);
    await intray.stop();
    writeFileSync(gate, "");
    await eventually(() => diary("called").length > 0 && status().problem);
    await first.stop();
    await intray.restart();
    await comment(requester, task, "Add blue");

    start();
    const done = await reaches(task, "completed");
    expect([done.result, diary("prompt")[1]]).toEqual(["In blue", expect.stringContaining("Add blue")]);
    expect((await filesOf(requester, done))["changes.patch"]).toContain("-one\n+red\n+blue\n");
  });

  test("decides nothing, and reaches the agent after a merge that was waiting", async () => {
    const { send, reaches, owner, diary } = await repositoryTeam({ worktrees: true });
    const task = await send(script([{ write: ["a.txt", "two\n"] }, finish("Changed")], [finish("Because")]), {
      merge: true,
    });
    const asking = await reaches(task, "awaiting_approval");
    const commented = await comment(owner, task, "Yes, go ahead. Why two?");
    expect(commented.approval.status).toBe("pending");
    await decide(owner, asking, "approved");
    expect((await reaches(commented, "completed")).result).toBe("Because");
    expect(diary("prompt")[1]).toMatch(/Why two.*was merged into/s);
  });

  test("follows the request for a plain command, and the note says if one came too late", async () => {
    const { start, send, reaches, owner, folder } = await workerTeam(shell);
    const task = await send("echo one");
    await comment(
      owner,
      task,
      `echo waiting >&2; until test -e ${folder}/gate; do sleep 0.02; done; echo two`,
    );
    start();
    await logUntil(owner, task, said("waiting"));
    await comment(owner, task, "echo three");
    writeFileSync(join(folder, "gate"), "");
    expect(await reaches(task, "completed")).toMatchObject({
      result: "one\ntwo\n",
      note: "A comment came too late to be read.",
    });
  });
});

sandboxTest(
  "a retry goes on from the kept work, asks again, and shows what was already run outside",
  async () => {
    const { send, reaches, owner, requester, diary, status } = await repositoryTeam({ sandbox: "auto" });
    const task = await send(
      script(
        [{ shell: "echo more >> a.txt; cat a.txt" }, call("run_outside", { command: "exit 3" })],
        [{ say: "Stuck\n" }, hang],
      ),
    );
    await decide(owner, await reaches(task, "awaiting_approval"), "approved");
    await logUntil(owner, task, said("Stuck"));
    await cancel(requester, await requester.getTask({ task_id: task.task_id }));
    expect((await reaches(task, "cancelled")).usage.input_tokens).toBe(1800);
    await eventually(() => status().tasks.length === 0);

    const asking = await reaches(await requester.retryTask({ task_id: task.task_id }), "awaiting_approval");
    expect(diary("output")).toEqual(["one\nmore\n", "one\nmore\nmore\n"]);
    expect(asking.approval.summary).toMatch(/approved earlier.*It exited with status 3.*\+more\n\+more/s);
    expect(diary("prompt").at(-1)).toMatch(/ended as cancelled.*It exited with status 3/s);
  },
);

describe("a budget", () => {
  test("stops a task until its owner allows more, and a task that fails still shows its cost", async () => {
    const { send, reaches, owner, diary } = await startedTeam({ budget: { usdPerTask: 1 } });
    const task = await send(
      script([{ say: "A" }, { cost: 1.25 }, hang], [{ say: "B" }, { cost: 2 }, { cost: 2.5 }, hang]),
    );
    const first = await reaches(task, "awaiting_approval");
    expect(first.approval.summary).toMatch(/use \$1.00 more.*has used \$1.25/s);
    expect([first.usage.cost_usd, diary("prompt").length]).toEqual([1.25, 1]);
    await decide(owner, first, "approved");

    const second = await reaches(first, "awaiting_approval");
    await decide(owner, second, "declined");
    expect(await reaches(second, "failed")).toMatchObject({
      note: expect.stringMatching(/stopped at the worker's budget/),
      usage: { input_tokens: 1800, output_tokens: 200, cost_usd: 2.5 },
    });
  });

  test("for a day counts every task, across a restart, and asks before an agent starts", async () => {
    const { start, send, run, reaches, owner, diary } = await workerTeam({ budget: { tokensPerDay: 1000 } });
    const first = start();
    expect((await run(script([finish("One")]))).usage).toEqual({ input_tokens: 900, output_tokens: 100 });
    await first.stop();
    const second = start();
    const asking = await reaches(await send(script([finish("Two")])), "awaiting_approval");
    expect([asking.approval.summary, diary("prompt").length]).toEqual([
      expect.stringContaining("1,000 tokens today"),
      1,
    ]);
    await second.stop();
    await decide(owner, asking, "approved");
    start();
    expect((await reaches(asking, "completed")).result).toBe("Two");
  });

  test("for a day makes another account's task wait for the next, and one for a task fails it", async () => {
    const { intray, worker } = await team();
    const guest = await intray.mailbox(await intray.person());
    await intray.pair(guest, worker);
    configureWorker(worker, {
      allowedPeers: [guest.id],
      budget: { tokensPerDay: 1000, tokensPerTask: 1000 },
    }).start();
    const send = (...turns) => sendTask({ requester: guest, worker }, { request: script(...turns) });
    expect((await reaches(guest, await send([{ say: "Thinking" }]), "failed")).note).toMatch(
      /Only the worker's owner can allow more/,
    );

    const second = await send([finish("Two")]);
    expect((await reaches(guest, { ...second, revision: 2 }, "working")).note).toMatch(/budget for today/);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + DAY, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    expect((await reaches(guest, second, "completed")).result).toBe("Two");
  });

  test("ends a long turn to learn what it has used", async () => {
    const { send, reaches } = await startedTeam({ budget: { tokensPerTask: 1000 } });
    const calls = Array.from({ length: 20 }, (_, id) => ({
      announce: { toolCallId: `${id}`, title: "Look", status: "completed" },
    }));
    const asking = await reaches(await send(script([...calls, hang])), "awaiting_approval");
    expect(asking.approval.summary).toContain("has used 1,000 tokens");
  });
});
