import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { commitFiles, workerTeam } from "../worker/support.ts";
import { startScriptedModel } from "./scripted-model.ts";

/** A running worker with a real agent, on a repository with these files. `personal` gives its user's own settings. */
export async function agentTeam(
  { agent, executable, prepare },
  settings = {},
  files = {},
  personal = () => undefined,
) {
  const model = await startScriptedModel();
  onTestFinished(model.close);
  const members = await workerTeam({ agent, executable, args: [], ...settings });
  const { workspace, folder, spawn } = members;
  commitFiles(workspace, { "a.txt": "one\n", ...files });
  const env = prepare(folder, model.url, personal(members));
  onTestFinished(({ task }) => {
    if (task.result?.state === "fail") console.error(members.status(), model.requests.at(-1)?.slice(-2000));
  });
  return {
    ...members,
    model,
    env,
    process: spawn(env),
    restart: () => spawn(env),
    /** A path in the checkout of a task's first attempt. */
    inCheckout: ({ task_id }, path = "") =>
      join(folder, "worker-state/tasks", `${task_id}-1`, "checkout", path),
  };
}

/** A web server that answers with `text`, on a socket or on every address of the tests' own network. */
export async function standIn(text, socket = undefined) {
  const visits = [];
  const server = createServer((request, reply) => {
    visits.push(request.url);
    reply.end(text);
  });
  await once(socket ? server.listen(socket) : server.listen(0, "0.0.0.0"), "listening");
  onTestFinished(() => void server.close());
  return { port: server.address().port, visits };
}
