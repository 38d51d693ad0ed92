import { hash, verify } from "node:crypto";
import { describe, expect, test } from "vitest";
import { MINUTE } from "../../src/contract/limits.ts";
import { resetSignIn } from "../../src/services/sign-in/reset.ts";
import { engines, team } from "../support/intray.ts";
import { decide, refusal, taskAwaitingApproval, update } from "../support/tasks.ts";
import { addPasskey, newAuthenticator, requirePasskey } from "./authenticator.ts";
import { newVisitor, signedInVisitor } from "./visitor.ts";

const needsPasskey = { code: "forbidden", field: "assertion" };

function approving({ task_id, approval }, changes = {}) {
  return { task_id, approval_id: approval.id, decision: "approved", note: "Go ahead", ...changes };
}

async function signInWith(passkey, origin, as = {}) {
  const visitor = newVisitor(origin);
  const { body: options } = await visitor.call("/api/auth/passkey/generate-authenticate-options");
  await visitor.call("/api/auth/passkey/verify-authentication", { response: passkey.get(options, as) });
  return visitor.isSignedIn();
}

describe.each(engines)("passkeys on %s", (engine) => {
  test("one signs its owner in at localhost, though the server goes by an IP address, until it is removed", async () => {
    const { intray, owner } = await team({ engine });
    const { origin } = await owner.getPasskeySite();
    expect(origin).toBe(intray.url.replace("127.0.0.1", "localhost"));
    const passkey = await addPasskey(owner);

    expect(await signInWith(passkey, origin)).toBe(true);
    expect(await signInWith(passkey, origin, { unverified: true })).toBe(false);
    expect(await signInWith(passkey, origin, { origin: "http://localhost:1" })).toBe(false);
    await owner.removePasskey({ passkey_id: passkey.id, password: owner.password });
    expect(await signInWith(passkey, origin)).toBe(false);
  });

  test("a decision keeps a signature that shows what was decided", async () => {
    const parts = await team({ engine });
    const { intray, owner, worker } = parts;
    const passkey = await requirePasskey(owner);
    const task = await taskAwaitingApproval(parts);
    expect(await refusal(decide(owner, task, "approved"))).toMatchObject(needsPasskey);
    expect(await refusal(decide(owner, task, "declined"))).toMatchObject(needsPasskey);

    const decision = {
      ...approving(task),
      assertion: await passkey.sign({ action: "decide", ...approving(task) }),
    };
    expect(await owner.decideApproval(decision)).toMatchObject({ status: "working", duplicate: false });
    expect(await owner.decideApproval(decision)).toMatchObject({ duplicate: true });
    await intray.restart();

    const { note, signature } = (await worker.getTask({ task_id: task.task_id })).events.at(-1);
    expect([note, signature.passkey_id]).toEqual(["Go ahead", passkey.id]);
    const bytes = (text) => Buffer.from(text, "base64url");
    const clientData = bytes(signature.client_data_json);
    const signed = Buffer.concat([bytes(signature.authenticator_data), hash("sha256", clientData, "buffer")]);
    expect(verify("sha256", signed, passkey.publicKey, bytes(signature.signature))).toBe(true);
    const statement = ["decide", task.task_id, task.approval.id, "Deploy to staging", "approved", "Go ahead"];
    expect(bytes(JSON.parse(clientData).challenge).toString("hex", 16)).toBe(
      hash("sha256", JSON.stringify(statement)),
    );
  });

  test("a reset from the command line is the way back after losing them", async () => {
    const parts = await team({ engine });
    const { intray, owner } = parts;
    const passkey = await requirePasskey(owner);
    const { origin } = await owner.getPasskeySite();
    const renewed = { email: owner.email, password: "a new password" };
    await resetSignIn(intray.services, renewed);

    expect(await refusal(owner.getAccount())).toMatchObject({ code: "unauthenticated" });
    expect(await signInWith(passkey, origin)).toBe(false);
    expect((await newVisitor(intray.url).signIn(owner)).status).toBe(401);
    const { call } = await signedInVisitor(intray.url, renewed);
    expect((await call("/v1/account")).body.password_reset_at).not.toBeNull();
    const task = await taskAwaitingApproval(parts);
    expect((await call(`/v1/tasks/${task.task_id}/decision`, approving(task))).status).toBe(200);
  });
});

test("an assertion decides nothing but what it was made for", async () => {
  const parts = await team();
  const { intray, owner, worker } = parts;
  const passkey = await requirePasskey(owner);
  const stranger = await addPasskey(await intray.person());
  const first = await taskAwaitingApproval(parts);
  const forFirst = await passkey.sign({ action: "decide", ...approving(first) });
  const approved = await owner.decideApproval({ ...approving(first), assertion: forFirst });
  const task = await update(worker, approved, "request_approval", { note: "Deploy to staging" });
  const action = { action: "decide", ...approving(task) };
  const { options } = await owner.challengePasskey(action);
  const unissued = Buffer.from(options.challenge, "base64url").fill(0, 0, 16).toString("base64url");

  const wrong = {
    "an earlier proposal with the same text": forFirst,
    "the other decision": await passkey.sign({ ...action, decision: "declined" }),
    "another note": await passkey.sign({ ...action, note: "Only on Monday" }),
    "another action": await passkey.sign({ action: "add" }),
    "another port": passkey.get(options, { origin: "http://localhost:1" }),
    "an unverified person": passkey.get(options, { unverified: true }),
    "another person's passkey": stranger.get(options),
    "another key under this passkey's id": {
      ...passkey.get(options),
      response: stranger.get(options).response,
    },
    "a challenge that we never gave": passkey.get({ challenge: unissued }),
    "half an assertion": { id: forFirst.id },
  };
  for (const [name, assertion] of Object.entries(wrong)) {
    expect(await refusal(owner.decideApproval({ ...approving(task), assertion })), name).toMatchObject(
      needsPasskey,
    );
  }
  await intray.advance(5 * MINUTE);
  const late = { ...approving(task), assertion: passkey.get(options) };
  expect(await refusal(owner.decideApproval(late))).toMatchObject(needsPasskey);
  expect(await worker.getTask({ task_id: task.task_id })).toMatchObject({ status: "awaiting_approval" });
  expect(await refusal(owner.challengePasskey({ ...action, ...approving(first) }))).toMatchObject({
    field: "approval_id",
  });
});

test("a cookie alone cannot add or remove a passkey", async () => {
  const { owner } = await team();
  for (const proof of [{}, { password: "a wrong guess" }]) {
    expect(await refusal(addPasskey(owner, proof))).toMatchObject({ code: "forbidden", field: "password" });
  }
  const { id } = await addPasskey(owner);
  expect(await refusal(owner.removePasskey({ passkey_id: id }))).toMatchObject({ field: "password" });
  expect(await refusal(owner.requirePasskey({ required: true }))).toMatchObject(needsPasskey);
});

test("once a passkey is required, not even the password changes passkeys or the rule", async () => {
  const { owner } = await team();
  const passkey = await requirePasskey(owner);
  const { password } = owner;
  const { options } = await owner.challengePasskey({ action: "stop_requiring" });
  const unknown = newAuthenticator((await owner.getPasskeySite()).origin).get(options);
  const forAdding = await passkey.sign({ action: "add" });
  for (const attempt of [
    () => addPasskey(owner, { password }),
    () => owner.removePasskey({ passkey_id: passkey.id, password }),
    () => owner.requirePasskey({ required: false }),
    () => owner.requirePasskey({ required: false, assertion: unknown }),
    () => owner.requirePasskey({ required: false, assertion: forAdding }),
  ]) {
    expect(await refusal(attempt())).toMatchObject(needsPasskey);
  }

  const second = await addPasskey(owner, { assertion: forAdding });
  expect(await refusal(addPasskey(owner, { assertion: forAdding }))).toMatchObject(needsPasskey);
  const remove = async ({ id: passkey_id }) =>
    owner.removePasskey({ passkey_id, assertion: await second.sign({ action: "remove", passkey_id }) });
  expect((await remove(passkey)).passkeys).toMatchObject([{ passkey_id: second.id }]);
  expect((await refusal(remove(second))).message).toContain("Decisions need this passkey");
  expect(await owner.requirePasskey({ required: false, assertion: second.get(options) })).toMatchObject({
    required: false,
  });
});

test("nobody can remove another person's passkey", async () => {
  const { intray, owner } = await team();
  const { id } = await addPasskey(owner);
  const other = await intray.person();
  await expect(other.removePasskey({ passkey_id: id, password: other.password })).rejects.toThrow(
    "no passkey",
  );
  expect((await owner.listPasskeys()).passkeys).toHaveLength(1);
});
