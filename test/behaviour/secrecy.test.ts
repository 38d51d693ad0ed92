import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { engines, team } from "../support/intray.ts";
import { queryPostgres } from "../support/postgres.ts";
import { answer, attach, decide, refusal, sendTask, update } from "../support/tasks.ts";
import { browserOf, mcpPost, send } from "./support/http.ts";

function filesIn(folder) {
  return readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());
}

/** All that someone could read in the data folder, the database and the log. */
async function everythingKept({ options, log }) {
  const kept = [...filesIn(options.data).map((path) => readFileSync(path, "latin1")), ...log];
  if (options.database) {
    const query = (text) => queryPostgres(options.database, text);
    for (const { name } of await query("select relid::regclass as name from pg_stat_user_tables")) {
      kept.push(...(await query(`select stored::text from ${name} stored`)).map(({ stored }) => stored));
    }
  }
  return kept.join("\n");
}

describe.each(engines)("on %s", (engine) => {
  test("no content and no secret is kept where it can be read", async () => {
    const agents = await team({ engine, permissions: ["task_manage"] });
    const { intray, owner, requester, worker } = agents;
    const secrets = [requester.token, worker.token, owner.password, new URL(intray.setupUrl).hash.slice(1)];
    const secret = (name) => {
      secrets.push(`private-${name}`);
      return `private-${name}`;
    };

    let task = await sendTask(agents, {
      title: secret("title"),
      request: secret("request"),
      request_key: secret("key"),
    });
    task = await update(worker, task, "start", { note: secret("note") });
    task = await update(worker, task, "request_input", {
      note: secret("question"),
      options: [secret("option")],
    });
    task = await answer(requester, task, secret("answer"));
    await attach(worker, task, secret("file-name"), secret("file").repeat(1000));
    task = await update(worker, task, "request_approval", { note: secret("proposal") });
    task = await decide(owner, task, "approved", secret("decision"));
    const artifacts = [{ label: secret("label"), url: `https://example.com/${secret("link")}` }];
    await update(worker, task, "complete", { result: secret("result"), artifacts });

    const message = await requester.sendMessage({
      recipient_id: worker.id,
      text: secret("message"),
      request_key: secret("letter"),
    });
    await worker.replyToMessage({ message_id: message.id, text: secret("reply") });
    const { taskId } = await worker.queueCreate({
      name: secret("name"),
      description: secret("description"),
      contextId: secret("context"),
      workspaceId: secret("workspace"),
      metadata: { [secret("field")]: secret("value") },
    });
    await worker.queueUpdate({ taskId, name: secret("new-name") });
    await worker.queueUpdate({
      taskId,
      state: "failed",
      error: { code: secret("code"), message: secret("error") },
    });

    await refusal(sendTask(agents, { [secret("unknown-field")]: secret("refused") }));
    await send(intray, `GET /v1/tasks?token=${secret("query")}`, { token: secret("wrong-token") });
    await send(intray, "POST /v1/tasks", { token: worker.token, body: `{"title": ${secret("malformed")}` });
    await mcpPost(intray, worker, "tools/call", {
      name: "create_task",
      arguments: { title: secret("tool") },
    });
    secrets.push(
      (await worker.createPeerInvitation()).invitation,
      (await owner.invitePerson()).url.split("#")[1],
    );
    secrets.push((await browserOf(intray, owner)).cookie.split(/[=.]/).find((piece) => piece.length >= 32));

    const whileRunning = await everythingKept(intray);
    await intray.stop();
    for (const kept of [whileRunning, await everythingKept(intray)]) {
      const appears = (text) => kept.includes(text) || kept.includes(Buffer.from(text).toString("hex"));
      expect(appears(task.task_id), "The search reaches the stored tasks").toBe(true);
      expect(secrets.filter(appears)).toEqual([]);
    }
    expect(statSync(intray.options.data).mode & 0o077, "Others' access to the data folder").toBe(0);
  });
});
