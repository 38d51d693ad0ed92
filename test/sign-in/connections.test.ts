import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { clientOver } from "../../src/client/methods.ts";
import { nodeTransport } from "../../src/client/node-transport.ts";
import { MINUTE } from "../../src/contract/limits.ts";
import { engines, team } from "../support/intray.ts";

async function connecting(options = {}) {
  const parts = await team(options);
  const cli = clientOver(nodeTransport(parts.intray.url, {}), { retries: 0 });
  return { ...parts, cli, ...(await cli.startConnection({ name: "codex on laptop" })) };
}

describe.each(engines)("the device code on %s", (engine) => {
  test("gives the waiting program one credential for the mailbox that the owner picks", async () => {
    const { intray, owner, worker, cli, code, secret, url_with_code } = await connecting({ engine });
    expect(url_with_code).toBe(`${intray.url}/connect#${code}`);
    expect(await cli.finishConnection({ secret })).toEqual({ status: "pending" });
    await expect(createClient({ url: intray.url, token: secret }).getMailbox()).rejects.toMatchObject({
      code: "unauthenticated",
    });

    const waiting = cli.finishConnection({ secret, wait_seconds: 50 });
    const typed = ` ${code.toLowerCase().replace("-", " – ")} `;
    expect(await owner.getConnection({ code: typed })).toMatchObject({ code, name: "codex on laptop" });
    await owner.confirmConnection({ code: typed, mailbox_id: worker.id });
    const [{ credential }, again] = await Promise.all([waiting, cli.finishConnection({ secret })]);
    expect(again.credential).toEqual(credential);

    const agent = createClient(credential);
    expect(await agent.getMailbox()).toMatchObject({ mailbox_id: worker.id });
    await expect(agent.listMailboxes()).rejects.toMatchObject({ code: "forbidden" });
    const { credentials } = (await owner.listMailboxes()).mailboxes[1];
    expect(credentials.map(({ name }) => name)).toEqual(["Credential", "codex on laptop"]);

    await owner.revokeCredential({ mailbox_id: worker.id, credential_id: credentials[1].credential_id });
    await cli.finishConnection({ secret });
    await expect(agent.getMailbox()).rejects.toMatchObject({ code: "unauthenticated" });
  });

  test("is answered once, and runs out after 10 minutes", async () => {
    const { intray, owner, worker, cli, code, secret } = await connecting({ engine });
    const late = await cli.startConnection();
    await owner.declineConnection({ code });
    await expect(owner.confirmConnection({ code, mailbox_id: worker.id })).rejects.toThrow("wrong, used");
    expect(await cli.finishConnection({ secret, wait_seconds: 50 })).toEqual({ status: "declined" });

    await intray.advance(10 * MINUTE);
    await expect(owner.getConnection({ code: late.code })).rejects.toMatchObject({ code: "not_found" });
    await expect(cli.finishConnection({ secret: late.secret })).rejects.toThrow("ran out of time");
  });
});

test("only a mailbox's owner can confirm a code for it", async () => {
  const { intray, worker, cli, code, secret } = await connecting();
  const confirmation = { code, mailbox_id: worker.id };
  await expect(cli.confirmConnection(confirmation)).rejects.toMatchObject({ code: "unauthenticated" });
  await expect(worker.confirmConnection(confirmation)).rejects.toMatchObject({ code: "forbidden" });
  await expect((await intray.person()).confirmConnection(confirmation)).rejects.toThrow("no mailbox");
  expect(await cli.finishConnection({ secret })).toEqual({ status: "pending" });
});

test("guesses at a code are limited, however they are made", async () => {
  const { intray, owner, worker, code } = await connecting();
  await owner.getAccount();
  const guess = { code: "AAAA-AAAA" };
  const guesses = Array.from({ length: 15 }, () => [
    owner.getConnection(guess),
    owner.declineConnection(guess),
    owner.confirmConnection({ ...guess, mailbox_id: worker.id }),
  ]);
  const refusals = (await Promise.allSettled(guesses.flat())).map(({ reason }) => reason.code);
  expect(new Set(refusals)).toEqual(new Set(["not_found", "rate_limited"]));
  await intray.advance(MINUTE);
  expect(await owner.getConnection({ code })).toMatchObject({ code });
});
