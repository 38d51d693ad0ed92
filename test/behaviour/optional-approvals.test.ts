import { expect, test } from "vitest";
import { team } from "../support/intray.ts";
import { complete, decide, reread, sendTask, update, workingTask } from "../support/tasks.ts";

test("a decision on an optional approval neither fails dependents nor hides another decline", async () => {
  const members = await team();
  const { worker, owner } = members;
  const cases = [
    [["optional declined"], "submitted"],
    [["needed approved", "optional declined"], "submitted"],
    [["needed declined", "optional approved", "optional approved"], "failed"],
    [["needed declined", "optional declined", "needed approved"], "submitted"],
  ];
  for (const [decisions, status] of cases) {
    let task = await workingTask(members);
    const dependent = await sendTask(members, { depends_on: [task.task_id] });
    for (const [kind, decision] of decisions.map((words) => words.split(" "))) {
      const asking = await update(worker, task, "request_approval", {
        note: "May I?",
        optional: kind === "optional",
      });
      task = await decide(owner, asking, decision);
    }
    await complete(worker, task);
    expect((await reread(members, dependent)).status, decisions.join()).toBe(status);
  }
});
