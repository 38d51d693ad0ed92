import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { screens, signedInPage } from "../support/browser.ts";
import { decide } from "../support/tasks.ts";
import { button, inspect, region, see, supervise } from "../web/site.ts";
import { git } from "../worker/support.ts";
import { agents } from "./pinned.ts";
import { finish } from "./scripted-model.ts";
import { agentTeam } from "./support.ts";

const project = {
  "sum.js": "module.exports = (a, b) => a - b;\n",
  "sum.test.js": 'require("node:assert").equal(require("./sum.js")(2, 3), 5);\n',
};
const write = (body) => ({ shell: `echo 'module.exports = ${body};' > sum.js` });
const endTurn = { say: "Done." };

describe.each(agents)("$name", (agent) => {
  test("is watched from a phone, corrected, checked, sent back with a line comment, and merged", async () => {
    const settings = { sandbox: "auto", check: "node sum.test.js" };
    const { intray, owner, requester, model, reaches, workspace, inCheckout } = await agentTeam(
      agent,
      settings,
      project,
    );
    const page = supervise(await signedInPage(intray.url, owner, screens.phone));
    page.setDefaultTimeout(30_000);
    const look = (name) => inspect(page, `morning-${agent.name}-${name}`);
    const task = () => ({ task_id: page.url().split("/").at(-1) });
    model.play(
      { shell: "echo looked-$((6 * 7)); exit 1" },
      { shell: "node -e 'setTimeout(Date, 170_000)'" },
      write("(a, b) => a * b"),
      finish("All tests pass"),
      endTurn,
      () => ({ read: inCheckout(task(), "sum.js") }),
      () => ({
        edit: inCheckout(task(), "sum.js"),
        from: "module.exports = (a, b) => a * b;",
        to: "module.exports = (a, b) => a + b;",
      }),
      finish("It adds now"),
      endTurn,
      write("(left, right) => left + right"),
      finish("Renamed"),
    );

    await page.goto(`/tasks/new?from=${requester.id}`);
    await page.getByLabel("Title").fill("Fix the sum");
    await page.getByLabel("Request").fill("The sum is wrong.");
    await page.getByLabel("Propose a merge").click();
    await button(page, "Create task").click();
    const log = region(page, "Log");
    await see(log.getByRole("button", { name: "setTimeout" }), "Running");
    await log.getByRole("button", { name: "echo looked" }).click();
    await see(log, "looked-42");
    await page.getByLabel("Comment", { exact: true }).fill("Keep it on one line");
    await button(page, "Send comment").click();
    await look("running");

    const diff = region(page, "Diff");
    await see(diff, "a + b");
    expect(model.requests[2]).toMatch(/The sum is wrong.*looked-42.*Keep it on one line/s);
    expect(model.requests[5]).toMatch(/Keep it on one line.*it failed.*6 == 5/s);
    await look("proposal");
    await button(diff, "Comment on line 1").first().click();
    await page.keyboard.insertText("Name them left and right");
    await button(page, "Decline").click();

    const asking = await reaches(await requester.getTask(task()), "awaiting_approval");
    expect(model.requests[9]).toMatch(/sum.js:1.*Name them left and right/s);
    await page.reload();
    await see(diff, "left + right");
    await button(page, "Approve this request").click();
    const done = await reaches(asking, "completed");
    await see(page, "was merged into");
    await look("merged");

    expect(git(workspace, "rev-parse", "HEAD").trim()).toBe(asking.commit);
    expect(readFileSync(join(workspace, "sum.js"), "utf8")).toContain("left + right");
    expect(done).toMatchObject({ result: "Renamed", check: { status: "passed", commit: asking.commit } });
    const { entries } = await owner.readLog(task());
    expect(entries.filter(({ kind }) => kind === "edit").map(({ text }) => text)).toEqual(["sum.js"]);
    // Gemini CLI does not say how a command exited.
    const looked = entries.find(({ text }) => text.includes("looked-42"));
    expect(looked.status).toBe(agent.agent === "gemini" ? "completed" : "failed");
    // The model charges 100 and 10 for each call, so no call is counted twice.
    expect(done.usage.input_tokens).toBeLessThanOrEqual(100 * (model.requests.length + 1));
    expect(done.usage.output_tokens * 10).toBe(done.usage.input_tokens);
  });

  test("is stopped at its budget in the middle of a long turn, and goes on when the owner allows it", async () => {
    const { owner, model, send, reaches } = await agentTeam(agent, {
      sandbox: "auto",
      budget: { tokensPerTask: 100 },
    });
    model.play(...Array.from({ length: 40 }, (_, step) => ({ shell: `echo step-$((${step} + 100))` })));
    const asking = await reaches(await send("Count"), "awaiting_approval");
    expect(asking.approval.summary).toMatch(/This task has used [\d,]+ tokens/);
    expect(model.requests.length).toBeLessThan(24);

    model.replace(finish("Counted"));
    await decide(owner, asking, "approved");
    await reaches(asking, "completed");
    expect(model.requests.at(-1)).toContain("step-118");
  });
});
