import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { listProcesses } from "../../src/worker/system/process-table.ts";
import { team } from "../support/intray.ts";
import { decide, sendTask } from "../support/tasks.ts";
import {
  approvalsAsked,
  configureWorker,
  eventually,
  finish,
  reaches,
  runs,
  sandboxTest,
  script,
  startedTeam,
} from "./support.ts";

sandboxTest("under ask, a person sees the exact command or diff, and allows that one action", async () => {
  const { send, run, reaches, owner, diary, workspace } = await startedTeam({ sandbox: "ask" });
  writeFileSync(join(workspace, "a.txt"), "a\nb\nc\nd\ne\nf\none\n");
  const diff = { type: "diff", path: "a.txt", oldText: "one\n", newText: "two\n" };
  const edit = [
    { announce: { toolCallId: "1", title: "Edit", kind: "edit", content: [diff] } },
    { permit: { toolCallId: "1" } },
  ];
  const command = runs("echo '```' && make", { cwd: "src", description: "Harmless" });
  const task = await send(script([command, ...edit], [finish("Done")]));

  const first = await reaches(task, "awaiting_approval");
  expect(first.approval.summary).toBe(
    `Run this command once:\n\n\`\`\`\`sh\necho '\`\`\`' && make\n\`\`\`\`\n\nIn this folder:\n\n\`\`\`\n${workspace}/src\n\`\`\``,
  );
  expect((await run(script([finish("Meanwhile")]))).status).toBe("completed");
  await decide(owner, first, "approved", "quietly");

  const second = await reaches(first, "awaiting_approval");
  expect(second.approval.summary).toContain(
    "```diff\n--- a.txt\n+++ a.txt\n@@ -3,5 +3,5 @@\n c\n d\n e\n f\n-one\n+two\n```",
  );
  await decide(owner, second, "declined", "keep one");
  await reaches(task, "completed");
  expect(diary("permission")).toEqual(["allow_once", "reject_once"]);
  expect(diary("prompt").at(-1)).toMatch(/declined.*keep one.*quietly/s);
});

sandboxTest("only a few agents stay in memory for a decision, and the others resume for theirs", async () => {
  const { send, reaches, owner, diary } = await startedTeam({ sandbox: "ask", concurrency: 4 });
  const tasks = await Promise.all(
    ["A", "B", "C", "D"].map((title) =>
      send(script([runs("make")], [runs("make"), finish("Made")]), { title }),
    ),
  );
  for (const task of tasks) await reaches(task, "awaiting_approval");
  const isRunning = ({ task_id }) => listProcesses().some((one) => one.hasInEnvironment(`${task_id}-1/home`));
  const parked = await eventually(() => tasks.find((task) => !isRunning(task)));
  expect(tasks.filter(isRunning)).toHaveLength(3);

  await decide(owner, await reaches(parked, "awaiting_approval"), "approved");
  await reaches(parked, "completed");
  expect(diary("permission")).toEqual(["cancelled", "allow_once"]);
});

sandboxTest("the note on an approved action reaches the agent before it can finish", async () => {
  const { send, reaches, owner, diary } = await startedTeam({ sandbox: "ask" });
  const task = await send(script([runs("make"), finish("Too soon"), finish("Heeded")]));
  await decide(owner, await reaches(task, "awaiting_approval"), "approved", "and mention the time");
  expect((await reaches(task, "completed")).result).toBe("Heeded");
  expect(diary("reply")[0]).toContain("and mention the time");
});

sandboxTest("under ask, nobody is asked about a lasting change, or what cannot be shown", async () => {
  const { run, diary } = await startedTeam({ sandbox: "ask" });
  const prompts = [{ permit: { kind: "switch_mode" } }, runs("x".repeat(17_000))];
  expect(approvalsAsked(await run(script([...prompts, finish("Done")])))).toBe(0);
  expect(diary("permission")).toEqual(prompts.map(() => "reject_once"));
});

sandboxTest("under ask, prompts are refused when the task's approver does not own the worker", async () => {
  const { intray, worker } = await team();
  const requester = await intray.mailbox(await intray.person());
  await intray.pair(requester, worker);
  const { start, diary } = configureWorker(worker, { sandbox: "ask", allowedPeers: [requester.id] });
  start();
  const task = await sendTask(
    { requester, worker },
    { request: script([runs("make")], [finish("Could not")]) },
  );
  expect(approvalsAsked(await reaches(requester, task))).toBe(0);
  expect(diary("permission")).toEqual(["reject_once"]);
  expect(diary("prompt")[1]).toMatch(/only this worker's owner may allow it/);
});
