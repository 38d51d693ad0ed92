import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { describe, expect, onTestFinished, test, vi } from "vitest";
import { decide } from "../support/tasks.ts";
import { call, eventually, finish, isAlive, script, startedTeam } from "./support.ts";

describe("outcomes", () => {
  test("an agent completes a task with its tools, and what it used is recorded", async () => {
    const { run, diary, worker } = await startedTeam({ instructions: "Be brief." });
    const milestone = call("report_milestone", { note: "Halfway", progress: "50" });
    const { result, usage, events } = await run(script([milestone, finish("All done"), { cost: 0.25 }]));
    expect(result).toBe("All done");
    expect(usage).toEqual({ input_tokens: 900, output_tokens: 100, cost_usd: 0.25 });
    expect(events[2]).toMatchObject({ action: "progress", note: "Halfway", progress: 50 });
    expect(diary("prompt")[0]).toContain("Be brief.");
    expect(diary("offered")).toEqual([["report_milestone", "request_approval", "ask_question", "finish"]]);
    expect(JSON.stringify(diary("pid", true))).not.toContain(worker.token);
    expect(diary("pid").some(isAlive)).toBe(false);
  });

  test.each([
    ["ends its turns", [[{ say: "I am stuck." }], [{ say: "Still." }]], /I am stuck.\n\nStill./, 2],
    ["exits with 0", [[{ say: "I lack permission." }, { exit: 0 }]], /status 0.*I lack permission/s, 1],
    ["reports an error", [[{ fail: "The prompt is too long" }]], /prompt is too long/, 1],
    ["is refused by its model", [[{ say: "I cannot." }, { stop: "refusal" }]], /refused.*I cannot/s, 1],
    ["runs out of tokens", [[{ stop: "max_tokens" }], [{ stop: "max_tokens" }]], /max_tokens/, 2],
    ["says that it failed", [[call("finish", { outcome: "failed", result: "No access" })]], /^No access/, 1],
  ])("an agent that %s has failed, for the reason that it gave", async (_, turns, reason, prompts) => {
    const { run, diary } = await startedTeam();
    const { status, error } = await run(script(...turns));
    expect([status, error.message]).toEqual(["failed", expect.stringMatching(reason)]);
    expect(diary("prompt")).toHaveLength(prompts);
  });

  test("an agent that forgot to finish is reminded, and its first outcome stands", async () => {
    const { run, diary } = await startedTeam();
    const task = await run(script([{ say: "42" }], [finish(" "), finish("42"), finish("43"), { exit: 1 }]));
    expect(task).toMatchObject({ status: "completed", result: "42" });
    expect(diary("reply")).toEqual([
      "result may not be blank.",
      expect.any(String),
      expect.stringMatching(/over/),
    ]);
  });

  test("a banner and terminal escapes before its first message are ignored", async () => {
    const { run } = await startedTeam({ flags: ["--banner"] });
    expect((await run(script([{ print: "\u001b[2K" }, finish("Heard")]))).result).toBe("Heard");
  });

  test("a flood of milestones fits the smallest revision budget", async () => {
    const { run } = await startedTeam({}, { plan: "standard" });
    const flood = Array.from({ length: 100 }, (_, step) =>
      call("report_milestone", { note: `Step ${step}` }),
    );
    const { status, revision } = await run(script([...flood, finish("Done")]));
    expect(status).toBe("completed");
    expect(revision).toBeLessThan(32);
  });

  test("a cancellation is confirmed only when every process is gone", async () => {
    const { send, reaches, requester, diary } = await startedTeam();
    const task = await send(script([{ stray: true }, { until: "never" }]));
    const stray = await eventually(() => diary("stray")[0]);
    await requester.cancelTask({ task_id: task.task_id, revision: 2 });
    expect((await reaches(task, "cancelled")).unconfirmed).toBeUndefined();
    expect([stray, diary("pid")[0]].map(isAlive)).toEqual([false, false]);
  });
});

describe("asking", () => {
  const propose = call("request_approval", { proposal: "Deploy to production" });

  test("a decline during the asking turn brings exactly one more turn, with its note", async () => {
    const { send, reaches, owner, diary, workspace } = await startedTeam();
    const task = await send(
      script([propose, { until: "go" }, finish("Deployed anyway")], [finish("Used staging")]),
    );
    await decide(owner, await reaches(task, "awaiting_approval"), "declined", "use staging");
    writeFileSync(join(workspace, "go"), "");
    expect((await reaches(task, "completed")).result).toBe("Used staging");
    expect(diary("prompt").slice(1)).toEqual([expect.stringMatching(/declined.*production.*use staging/s)]);
  });

  test("a wait holds no process, blocks no other task and counts against no time-out", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const { send, run, reaches, requester, diary } = await startedTeam({ timeoutSeconds: 120 });
    const ask = call("ask_question", { question: "Which colour?", options: ["red", "blue"] });
    const task = await send(script([ask], [finish("Blue it is")]));
    const { task_id, revision, question } = await reaches(task, "awaiting_input");
    expect(question).toMatchObject({ text: "Which colour?", options: ["red", "blue"] });

    expect((await run(script([finish("Meanwhile")]))).status).toBe("completed");
    vi.advanceTimersByTime(121_000);
    expect(isAlive(diary("pid")[0])).toBe(false);
    await requester.answerTask({ task_id, revision, answer: "blue" });
    await reaches(task, "completed");
    expect(diary("prompt").at(-1)).toMatch(/Which colour.*blue/s);
  });

  test("an agent that cannot resume a conversation stays running for the decision", async () => {
    const { send, run, reaches, owner, diary } = await startedTeam({ flags: ["--forgetful"] });
    const task = await send(script([propose], [finish("Deployed")]));
    const asking = await reaches(task, "awaiting_approval");
    await run(script([finish("Meanwhile")]));
    await decide(owner, asking, "approved");
    await reaches(task, "completed");
    const [asked, , told] = diary("prompt", true);
    expect(told.pid).toBe(asked.pid);
  });

  test("a task that is cancelled while it waits for a decision is confirmed", async () => {
    const { send, reaches, requester, diary } = await startedTeam();
    const asking = await reaches(await send(script([propose], [finish("Deployed")])), "awaiting_approval");
    await requester.cancelTask({ task_id: asking.task_id, revision: asking.revision });
    expect((await reaches(asking, "cancelled")).unconfirmed).toBeUndefined();
    expect(diary("prompt")).toHaveLength(1);
  });
});
