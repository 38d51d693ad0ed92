import { expect, test } from "vitest";
import { signedInPage } from "../support/browser.ts";
import { cliJson } from "../support/cli.ts";
import { mcpClient } from "../support/mcp.ts";
import { findChromium } from "../support/system.ts";
import { a2aTeam, brief, next, rest } from "./clients.ts";

test.skipIf(!findChromium())(
  "A2A, MCP, the website, profile queues and the command line agree on one task",
  async () => {
    const { a2a, intray, owner, requester, worker } = await a2aTeam({ permissions: ["task_manage"] });
    const stream = a2a.stream("Publish the notes", { contextId: "release" });
    const { id } = (await next(stream)).task;

    const { call } = await mcpClient(intray.url, worker);
    const report = (revision, action, fields) =>
      call("update_task", { task_id: id, revision, action, request_key: action, ...fields });
    await call("claim_task", { request_key: "claim" });
    await report(2, "request_approval", { note: "Post them to the blog" });

    const page = await signedInPage(intray.url, owner);
    await page.goto(/http\S+/.exec((await a2a.get(id)).status.message.parts[0].text)[0]);
    await page.getByText("Post them to the blog").first().waitFor();
    await page.getByRole("button", { name: /^Approve/ }).click();
    const { approval } = await call("get_task", { task_id: id, after_revision: 3, wait_seconds: 30 });
    await report(4, "complete", { result: "The notes are live." });

    expect((await rest(stream)).map(brief)).toEqual([
      "WORKING",
      "AUTH_REQUIRED",
      "WORKING",
      "artifact result",
      "COMPLETED",
    ]);
    await page.getByText("The notes are live.").first().waitFor();
    const overMcp = await call("get_task", { task_id: id });
    expect(overMcp).toMatchObject({
      status: "completed",
      revision: 5,
      request: "Publish the notes",
      result: "The notes are live.",
      approval: { ...approval, status: "approved" },
    });
    expect(await cliJson(["mailbox", "--config", requester.configFile, "task", "get", id])).toEqual(overMcp);
    expect(await call("agent_profile_tasks", { action: "get", arguments: { taskId: id } })).toMatchObject({
      name: overMcp.title,
      description: overMcp.request,
      state: "completed",
      revision: 5,
      contextId: "release",
      result: overMcp.result,
      approval,
      updatedAt: overMcp.updated_at,
    });
    expect(await a2a.get(id)).toMatchObject({
      contextId: "release",
      status: { state: "TASK_STATE_COMPLETED", timestamp: overMcp.updated_at },
      artifacts: [{ parts: [{ text: overMcp.result }] }],
      metadata: { intray: { revision: 5, approval } },
    });
  },
);
