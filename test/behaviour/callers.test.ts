import { expect, test } from "vitest";
import { errorStatuses } from "../../src/contract/errors.ts";
import { team } from "../support/intray.ts";
import { startReceiver } from "../support/receiver.ts";
import { attach, sendTask, update } from "../support/tasks.ts";
import { browserOf } from "./support/http.ts";
import { callRoute, callTool, everyOperation, sampleArguments } from "./support/samples.ts";

const agents = ["stranger", "peer", "orchestrator", "requester", "worker"];
const people = ["another owner", "owner"];
const participants = ["requester", "worker", "owner"];
const queueUsers = ["worker", "orchestrator"];

/**
 * Who gets through to each operation when it names the worker's things. By default that is the owner
 * alone if it names anything, and otherwise every caller of the kind that the catalogue gives.
 */
const admitted = {
  get_task: participants,
  list_related_tasks: participants,
  upload_file: participants,
  download_file: participants,
  update_task: ["worker"],
  renew_lease: ["worker"],
  cancel_task: ["requester", "owner"],
  comment_on_task: ["requester", "owner"],
  retry_task: ["requester", "owner"],
  append_log: ["worker"],
  read_log: participants,
  answer_task: ["requester", "owner"],
  create_task: ["requester", "peer", "worker"],
  send_message: ["requester", "peer", "worker"],
  reply_to_message: ["worker"],
  disconnect_peer: ["worker"],
  queue_create: queueUsers,
  queue_list: queueUsers,
  queue_get: queueUsers,
  queue_update: queueUsers,
  queue_delete: queueUsers,
  agent_profile_tasks: queueUsers,
  test_subscription: ["worker", "owner"],
  remove_subscription: ["worker", "owner"],
  list_accounts: ["owner"],
  invite_person: ["owner"],
  // These need a passkey as well, which nobody here has.
  add_passkey: [],
  require_passkey: [],
  remove_passkey: [],
};

const content = "not-for-outsiders";

async function setUp() {
  const receiver = await startReceiver();
  const { intray, owner, ...pair } = await team({ allowWebhookOrigins: [receiver.origin] });
  const neighbour = await intray.person({ plan: "max" });
  const both = ["task_manage", "task_orchestrate"];
  const [{ credentials }] = (await owner.listMailboxes()).mailboxes;
  await owner.revokeCredential({
    mailbox_id: pair.requester.id,
    credential_id: credentials[0].credential_id,
  });
  const lasting = {
    nobody: {},
    revoked: pair.requester,
    stranger: await intray.mailbox(neighbour, "stranger", both),
    peer: await intray.mailbox(neighbour, "peer", both),
    orchestrator: await intray.mailbox(owner, "orchestrator", both),
    "another owner": { headers: await browserOf(intray, neighbour) },
    owner: { headers: await browserOf(intray, owner) },
  };
  const requester = await intray.mailbox(owner, "requester");

  /** A new worker with one of everything, its task awaiting approval. */
  async function newScene() {
    const worker = await intray.mailbox(owner, "worker", ["task_manage"]);
    const mailbox_id = worker.id;
    for (const peer of [requester, lasting.peer]) await intray.pair(peer, worker);
    const task = await sendTask({ requester, worker }, { title: content, request: content });
    const { file_id } = await attach(worker, task, content, content);
    const started = await update(worker, task, "start", { lease_seconds: 600 });
    const { task_id, revision, approval } = await update(worker, started, "request_approval", {
      note: content,
    });
    const message = await requester.sendMessage({ recipient_id: mailbox_id, text: content });
    const hook = { url: `${receiver.url}/${content}`, secret: receiver.secret };
    const { subscription_id, credential_id } = await worker.createSubscription(hook);
    const { channel_id } = await owner.addNtfyChannel({ url: hook.url });
    const things = {
      task_id,
      taskId: task_id,
      approval_id: approval.id,
      file_id,
      message_id: message.id,
      mailbox_id,
      recipient_id: mailbox_id,
      targetAgentProfileId: mailbox_id,
      peer_id: requester.id,
      credential_id,
      subscription_id,
      channel_id,
      account_id: owner.id,
    };
    const choices = ({ url, results, details }) => ({ url, results, details });
    const state = async () => ({
      task: { ...(await owner.getTask({ task_id })), events: undefined },
      mailbox: await worker.getMailbox(),
      inbox: await worker.readMessages(),
      card: await owner.getCard({ mailbox_id }),
      subscriptions: (await worker.listSubscriptions()).subscriptions.length,
      channels: (await owner.listAlertChannels()).channels.map(choices),
      plan: (await owner.getAccount()).plan,
    });
    return { callers: { ...lasting, requester, worker }, things, revision, state, before: await state() };
  }
  const { code } = await owner.startConnection();
  const fixed = { code, url: receiver.url, endpoint: receiver.url, secret: receiver.secret, plan: "max" };
  return { intray, owner, fixed, newScene };
}

function argumentsFor([name, operation], things, fixed) {
  const { targetAgentProfileId, taskId } = things;
  const queue = "targetAgentProfileId" in operation.input.shape && name !== "queue_actions_list";
  return {
    ...sampleArguments(operation, { ...things, ...fixed }),
    ...(queue && { targetAgentProfileId }),
    ...{
      queue_update: { state: "completed" },
      agent_profile_tasks: { action: "get", arguments: { taskId, targetAgentProfileId } },
    }[name],
  };
}

function isTurnedAway({ body }) {
  return [401, 403, 404].includes(errorStatuses[body.error?.code]);
}

test.for([
  ["route", callRoute, everyOperation],
  ["tool", callTool, everyOperation.filter(([, { tool }]) => tool)],
])("every %s lets in only the callers that it should", { timeout: 300_000 }, async ([, call, tested]) => {
  const { intray, owner, fixed, newScene } = await setUp();
  let scene = await newScene();

  for (const entry of tested) {
    const [name, { callers, repeat }] = entry;
    const kinds = {
      agent: agents,
      person: people,
      "agent or person": call === callTool ? agents : [...agents, ...people],
      anyone: ["nobody", ...agents, ...people],
    }[callers];
    const ask = (who, things = scene.things) =>
      call(
        intray,
        entry,
        argumentsFor(entry, things, { ...fixed, revision: scene.revision }),
        scene.callers[who],
      );
    const sample = JSON.stringify(argumentsFor(entry, scene.things, fixed));
    const namesThings = Object.values(scene.things).some((id) => sample.includes(id));
    const insiders = kinds.filter((who) =>
      (admitted[name] ?? (namesThings ? ["owner"] : kinds)).includes(who),
    );

    for (const who of Object.keys(scene.callers).filter((who) => !insiders.includes(who))) {
      const { body } = await ask(who);
      const label = `${name} by ${who}`;
      expect(JSON.stringify(body), label).not.toContain(content);
      if (!kinds.includes(who)) {
        const wrongKind = agents.includes(who) ? "forbidden" : "unauthenticated";
        expect(body.error?.code, label).toBe(wrongKind);
      } else if (namesThings && !participants.includes(who)) {
        const unknown = Object.fromEntries(Object.keys(scene.things).map((field) => [field, "0".repeat(32)]));
        expect(body, `${label}, against ids that name nothing`).toEqual((await ask(who, unknown)).body);
      } else if (name !== "disconnect_peer" && name !== "remove_subscription") {
        expect(isTurnedAway({ body }), label).toBe(true);
      }
    }
    if (namesThings) expect(await scene.state(), `After outsiders' ${name}`).toEqual(scene.before);

    for (const who of insiders) {
      const reply = await ask(who);
      const label = `${name} by ${who}: ${JSON.stringify(reply.body)}`;
      expect(reply.body.error?.code, label).not.toBe("internal");
      if (namesThings) expect(isTurnedAway(reply), label).toBe(false);
      else expect(reply.body.error?.code ?? "", label).not.toMatch(/unauthenticated|forbidden/);
      if (!participants.includes(who) && !namesThings) expect(label).not.toContain(content);
      if (repeat === "reads" || reply.body.error) continue;
      if (agents.includes(who)) {
        const { approval } = await owner.getTask({ task_id: scene.things.task_id });
        expect(approval.status, label).toMatch(/pending|withdrawn/);
      }
      if (who === insiders.at(-1) || namesThings) scene = await newScene();
    }
  }
});
