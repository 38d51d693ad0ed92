import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DAY, MINUTE, SECOND } from "../../src/contract/limits.ts";
import { notifications, refusal, refused, sendTask, update, workingTask } from "../support/tasks.ts";
import { onEachEngine, waiters } from "./support/shared-server.ts";

const secret = expect.stringMatching(/^[\w-]{43}$/);
const peersOf = async (mailbox) => (await mailbox.getMailbox()).peers.map(({ id }) => id);

async function credentialsOf(owner, { id }) {
  return (await owner.listMailboxes()).mailboxes.find(({ mailbox_id }) => mailbox_id === id).credentials;
}

onEachEngine(() => {
  test("a mailbox knows itself and its peers, and starts with no permissions", async ({
    requester,
    worker,
  }) => {
    expect(await worker.getMailbox()).toMatchObject({
      mailbox_id: worker.id,
      label: "worker",
      permissions: [],
      peers: [{ id: requester.id, label: "requester" }],
    });
  });

  test("an invitation pairs two people's mailboxes both ways, once", async ({
    intray,
    neighbour,
    worker,
  }) => {
    const guests = [await intray.mailbox(neighbour), await intray.mailbox(neighbour)];
    const { invitation } = await worker.createPeerInvitation();
    expect(invitation).toEqual(secret);
    const settled = await Promise.allSettled(
      guests.map((guest) => guest.acceptPeerInvitation({ invitation })),
    );
    expect(settled.flatMap(({ reason }) => reason?.code ?? [])).toEqual(["not_found"]);

    const guest = guests[settled.findIndex(({ value }) => value)];
    expect(await peersOf(guest)).toEqual([worker.id]);
    await sendTask({ requester: guest, worker });
    await sendTask({ requester: worker, worker: guest });
  });

  test("an invitation lasts 10 minutes", async ({ intray, requester, worker }) => {
    const invite = async () => ({ invitation: (await worker.createPeerInvitation()).invitation });
    const [early, late] = [await invite(), await invite()];
    await intray.advance(9 * MINUTE);
    expect((await requester.acceptPeerInvitation(early)).peer_id).toBe(worker.id);
    await intray.advance(MINUTE);
    expect(await refused(requester.acceptPeerInvitation(late))).toBe("not_found");
    expect(await peersOf(requester)).toEqual([worker.id]);
  });

  test("a mailbox that tries its own invitation does not use it up", async ({ requester, worker }) => {
    const { invitation } = await worker.createPeerInvitation();
    expect(await refusal(worker.acceptPeerInvitation({ invitation }))).toMatchObject({ field: "invitation" });
    expect((await requester.acceptPeerInvitation({ invitation })).peer_id).toBe(worker.id);
  });

  test("a pairing invitation and a sign-up link cannot stand in for each other", async ({
    owner,
    worker,
  }) => {
    const { invitation } = await worker.createPeerInvitation();
    const account = { email: "intruder@example.com", password: "long enough password" };
    expect(await refused(worker.signUp({ ...account, token: invitation }))).toBe("not_found");
    const token = (await owner.invitePerson()).url.split("#")[1];
    expect(await refused(worker.acceptPeerInvitation({ invitation: token }))).toBe("not_found");
  });

  test("an unpaired mailbox, even of the same owner, looks like one that does not exist", async (team) => {
    const stranger = await team.intray.mailbox(team.owner);
    for (const call of [
      (recipient_id) => sendTask(team, { recipient_id }),
      (recipient_id) => team.requester.sendMessage({ recipient_id, text: "Hello" }),
    ]) {
      const unknown = await refusal(call("0".repeat(32)));
      expect(unknown.code).toBe("peer_not_paired");
      expect(await refusal(call(stranger.id))).toEqual(unknown);
    }
  });

  test("unpairing stops new tasks and messages both ways, but tasks under way finish and notify", async (team) => {
    const { requester, worker } = team;
    const task = await workingTask(team);
    const { id: message_id } = await requester.sendMessage({ recipient_id: worker.id, text: "Hello" });
    await worker.disconnectPeer({ peer_id: requester.id });

    expect([await peersOf(requester), await peersOf(worker)]).toEqual([[], []]);
    for (const call of [
      () => sendTask(team),
      () => sendTask({ requester: worker, worker: requester }),
      () => requester.sendMessage({ recipient_id: worker.id, text: "Hello" }),
      () => worker.replyToMessage({ message_id, text: "Hi" }),
    ]) {
      expect(await refused(call())).toBe("peer_not_paired");
    }
    await update(worker, task, "complete", { result: "Done" });
    expect((await notifications(requester)).at(-1).status).toBe("completed");
  });

  test("a person pairs only their own mailboxes without an invitation", async ({
    intray,
    owner,
    neighbour,
    worker,
  }) => {
    const [own, foreign] = [await intray.mailbox(owner), await intray.mailbox(neighbour)];
    await owner.pairMailbox({ mailbox_id: own.id, peer_id: worker.id });
    expect(await refused(owner.pairMailbox({ mailbox_id: own.id, peer_id: foreign.id }))).toBe("not_found");
    const { invitation } = await neighbour.inviteToMailbox({ mailbox_id: foreign.id });
    await owner.pairMailbox({ mailbox_id: own.id, invitation });
    await owner.unpairMailbox({ mailbox_id: worker.id, peer_id: own.id });
    expect(await peersOf(own)).toEqual([foreign.id]);
  });

  test("revoking one credential stops it at once and leaves the others", async ({
    intray,
    owner,
    worker,
  }) => {
    const file = await owner.createCredential({ mailbox_id: worker.id });
    expect(file).toEqual({ url: intray.url, token: secret, mailbox_id: worker.id });
    const [{ credential_id }] = await credentialsOf(owner, worker);
    await owner.revokeCredential({ mailbox_id: worker.id, credential_id });
    expect(await refused(worker.getMailbox())).toBe("unauthenticated");
    expect((await createClient(file).getMailbox()).mailbox_id).toBe(worker.id);
  });

  test("a wait that began before its credential was revoked learns nothing and takes nothing", async (team) => {
    const { intray, owner, worker } = team;
    const waits = [worker.claimTask({ wait_seconds: 50 }), worker.readMessages({ wait_seconds: 50 })].map(
      refused,
    );
    await waiters(intray, 2);
    const [{ credential_id }] = await credentialsOf(owner, worker);
    await owner.revokeCredential({ mailbox_id: worker.id, credential_id });
    const { task_id } = await sendTask(team);
    expect(await Promise.all(waits)).toEqual(["unauthenticated", "unauthenticated"]);
    expect((await owner.getTask({ task_id })).status).toBe("submitted");
  });

  test("a credential that is revoked behind the server's back stops within a second", async ({
    intray,
    worker,
  }) => {
    await worker.getMailbox();
    await intray.services.store.write(({ db }) =>
      db.deleteFrom("credentials").where("mailbox_id", "=", worker.id).execute(),
    );
    await intray.advance(SECOND);
    expect(await refused(worker.getMailbox())).toBe("unauthenticated");
  });

  test("a token lapses after 90 days without use", async ({ intray, requester, worker }) => {
    await intray.advance(89 * DAY);
    await worker.createPeerInvitation();
    await intray.advance(2 * DAY);
    expect((await worker.getMailbox()).mailbox_id).toBe(worker.id);
    expect(await refused(requester.getMailbox())).toBe("unauthenticated");
  });
});
