import { join } from "node:path";
import { createClient, signIn } from "../../../src/client/index.ts";
import { readAll } from "../sample.ts";

/** These folders hold nothing of value, so their key is no secret. */
export const key = Buffer.alloc(32).toString("base64");

export const login = { email: "owner@example.com", password: "correct horse battery" };

export function sampleFolder(engine, version) {
  return join(import.meta.dirname, engine === "sqlite" ? `schema-${version}` : `schema-${version}-${engine}`);
}

/** All that a saved folder's agents and owner can read. */
export async function readFolder(url, agents) {
  const owner = await signIn({ url, ...login });
  const queue = createClient({ url, token: agents.worker.token }).agentProfileTasks;
  const { tasks } = await queue({ action: "list", arguments: {} });
  const { description, skills } = await owner.getCard({ mailbox_id: agents.worker.id });
  const read = {
    agents: await readAll(url, agents),
    queue: await Promise.all(tasks.map(({ taskId }) => queue({ action: "get", arguments: { taskId } }))),
    usage: (await owner.getAccount()).usage,
    activity: (await owner.getActivity()).days.filter(({ created }) => created > 0),
    card: { description, skills },
    pushKey: await owner.getPushKey(),
    ...(await owner.listSubscriptions()),
  };
  return JSON.parse(JSON.stringify(read).replaceAll(url, ""));
}
