import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { limits } from "../../src/contract/limits.ts";
import { defaultPlans } from "../../src/contract/plans.ts";
import { team } from "../support/intray.ts";
import { sendTask, update } from "../support/tasks.ts";
import {
  call,
  configureWorker,
  eventually,
  filesOf,
  finish,
  reaches,
  script,
  shell,
  startedTeam,
} from "./support.ts";

describe("files", () => {
  test("a command gets input files and its dependencies' results, and sends back the files that it names", async () => {
    const { send, reaches, requester } = await startedTeam(shell);
    const draft = await send('echo text > draft.md; echo draft.md > "$INTRAY_ATTACH"; echo drafted');
    const review = await send(
      'cd "$INTRAY_INPUTS"; cat files/notes.txt files/2-notes.txt files/é* dependencies/*/result.txt dependencies/*/files/*',
      {
        depends_on: [draft.task_id],
        awaits_files: 3,
      },
    );
    const files = [
      ["notes.txt", "one "],
      ["notes.txt", "two "],
      ["é".repeat(255), "long "],
    ];
    for (const [name, content] of files)
      await requester.uploadFile({ task_id: review.task_id, name, content });
    expect((await reaches(review)).result).toBe("one two long drafted\ntext\n");
    expect(await filesOf(requester, await reaches(draft))).toEqual({ "draft.md": "text\n" });
  });

  test("an agent is told of its inputs, and can attach only ordinary files from inside its workspace", async () => {
    const { send, run, reaches, requester, worker, diary, file, workspace } = await startedTeam({
      hide: ["workspace/.env"],
    });
    writeFileSync(join(workspace, ".env"), "secret");
    const first = await run(script([finish("The first result")]));
    const refused = ["../worker.json", file, "link", ".env", ".", "missing"];
    const steps = [
      { write: ["report.md", "Report"] },
      { link: ["link", worker.configFile] },
      ...refused.map((path) => finish("Leaked", { files: ["report.md", path] })),
      finish("Attached", { files: ["report.md"] }),
      { write: ["report.md", "Changed afterwards"] },
    ];
    const task = await send(script(steps), { depends_on: [first.task_id], awaits_files: 1 });
    await requester.uploadFile({ task_id: task.task_id, name: "input.csv", content: "a,b" });
    const done = await reaches(task, "completed");

    expect(diary("prompt")[1]).toMatch(/files\/input\.csv.*The first result/s);
    expect(diary("reply").filter((reply) => reply.startsWith("Cannot attach"))).toHaveLength(refused.length);
    expect(await filesOf(requester, done)).toEqual({ "input.csv": "a,b", "report.md": "Report" });
  });

  test("a file that the server refuses is kept, and the task says so", async () => {
    const plans = { ...defaultPlans, max: { ...defaultPlans.max, file_bytes: 3 } };
    const { run, status } = await startedTeam(shell, { plans });
    const task = await run('echo too big > out.txt; echo out.txt > "$INTRAY_ATTACH"; echo done');
    expect(task).toMatchObject({
      status: "completed",
      note: expect.stringMatching(/out.txt could not be attached/),
    });
    const { folder } = await eventually(() => status().kept[0]);
    expect(readFileSync(join(folder, "files/out.txt"), "utf8")).toBe("too big\n");
  });
});

describe("follow-ups", () => {
  test("one resumes the conversation, and is charged only its own cost", async () => {
    const { run, diary } = await startedTeam();
    const first = await run(script([finish("Fixed"), { cost: 1 }]));
    const second = await run(script([finish("Tested"), { cost: 1.5 }]), { follow_up_to: first.task_id });
    expect(second.usage.cost_usd).toBe(0.5);
    await run(script([finish("Another way")]), { follow_up_to: first.task_id });

    const [began, resumed, branched] = diary("prompt", true);
    expect(resumed.sessionId).toBe(began.sessionId);
    expect(branched.sessionId).not.toBe(began.sessionId);
    expect(branched.prompt).toMatch(/That task completed:\s+```\nFixed/);
  });

  test("another requester gets nothing of the conversation", async () => {
    const { requester, worker } = await team();
    const { start, diary } = configureWorker(worker, { allowedPeers: [requester.id, worker.id] });
    start();
    const first = await reaches(
      requester,
      await sendTask({ requester, worker }, { request: script([finish("Private")]) }),
    );
    const followUp = { request: script([finish("Fresh")]), follow_up_to: first.task_id };
    await reaches(worker, await sendTask({ requester: worker, worker }, followUp), "completed");
    const [began, other] = diary("prompt", true);
    expect(other.sessionId).not.toBe(began.sessionId);
    expect(other.prompt).not.toContain("Private");
  });
});

describe("delegating", () => {
  async function delegatingTeam() {
    const members = await team();
    const { intray, owner, requester, worker } = members;
    const helper = await intray.mailbox(owner, "helper");
    await intray.pair(worker, helper);
    const configured = configureWorker(worker, {
      allowedPeers: [requester.id, helper.id],
      delegateTo: [helper.id],
    });
    const delegate = (peer, request = "Count") => call("delegate", { peer: peer.id, title: "Part", request });
    const send = (...turns) => sendTask(members, { request: script(...turns) });
    return { ...members, ...configured, helper, delegate, send };
  }

  test("an agent hands work to the peers that it may, and gets the result even across a restart", async () => {
    const { requester, helper, start, send, delegate, diary, status } = await delegatingTeam();
    const first = start();
    const task = await send(
      [delegate(requester), delegate(helper), finish("Too soon")],
      [finish("Summed up")],
    );
    const { task: subtask } = await helper.claimTask({ wait_seconds: 50 });
    expect(subtask.parent_id).toBe(task.task_id);
    await eventually(() => status().tasks[0].stage === "waiting");
    await first.stop();
    await update(helper, subtask, "complete", { result: "Seven" });

    start();
    expect((await reaches(requester, task)).result).toBe("Summed up");
    expect(diary("reply")[0]).toMatch(/may not delegate/);
    expect(diary("prompt")[1]).toMatch(/ended as completed.*Seven/s);
  });

  test("a task that fails takes its subtasks with it", async () => {
    const { requester, helper, start, send, delegate } = await delegatingTeam();
    start();
    await reaches(requester, await send([delegate(helper), { exit: 1 }]), "failed");
    expect((await helper.listTasks()).tasks).toMatchObject([{ status: "cancelled" }]);
  });

  test("two agents that keep handing work to each other come to an end, in the owner's sight", async () => {
    const { owner, requester, worker, helper, start, send, diary } = await delegatingTeam();
    const other = configureWorker(helper, { allowedPeers: [worker.id], delegateTo: [worker.id] });
    start();
    other.start();
    const task = await send([{ passOn: true }], [finish("Passed on")]);
    await reaches(requester, task, "completed");

    const { tasks } = await owner.listRelatedTasks({ task_id: task.task_id });
    expect(tasks.map(({ status }) => status)).toEqual(Array(limits.treeDepth + 1).fill("completed"));
    expect(tasks.at(-1).begun_by.mailbox_id).toBe(requester.id);
    expect(
      [...diary("reply"), ...other.diary("reply")].filter((reply) => /Do this work yourself/.test(reply)),
    ).toHaveLength(1);
  });
});
