import { createECDH, randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { performAs } from "../../src/services/calls/perform.ts";
import { resetSignIn } from "../../src/services/sign-in/reset.ts";
import { signedInVisitor } from "../sign-in/visitor.ts";
import { engines, password } from "../support/intray.ts";
import { taskAwaitingApproval } from "../support/tasks.ts";
import { teamWithReceivers, untilIdle } from "./support.ts";

const keys = {
  p256dh: createECDH("prime256v1").generateKeys("base64url"),
  auth: randomBytes(16).toString("base64url"),
};

/** An owner who is signed in on a phone and a laptop, both with push on. */
async function twoBrowsers({ engine = "sqlite", withoutSessions = false } = {}) {
  const team = await teamWithReceivers({ engine });
  const { intray, owner, receiver } = team;
  async function browser(label) {
    const visitor = await signedInVisitor(intray.url, owner);
    const channel = { endpoint: `${receiver.origin}/${label}`, keys, label };
    // The command line has no session, so it stores a channel just as 0.1.0 did.
    if (withoutSessions) await performAs(intray.services, owner.id, "add_push_channel", channel);
    else await visitor.call("/v1/account/alerts/web-push", channel);
    return visitor;
  }
  /** The browsers that hear of a new proposal. */
  async function alerted() {
    await taskAwaitingApproval(team);
    await untilIdle(intray);
    return receiver.posts
      .splice(0)
      .map(({ path }) => path.slice(1))
      .sort();
  }
  return { ...team, phone: await browser("phone"), laptop: await browser("laptop"), alerted };
}

const signOut = (visitor) => visitor.call("/api/auth/sign-out", {});
const revokeOthers = (visitor) => visitor.call("/api/auth/revoke-other-sessions", {});
const changePassword = (visitor) =>
  visitor.call("/api/auth/change-password", { currentPassword: password, newPassword: "a newer password" });
const reset = ({ intray, owner }) => resetSignIn(intray.services, owner);
const channelsOf = async (visitor) => (await visitor.call("/v1/account/alerts")).body.channels;

describe.each(engines)("on %s", (engine) => {
  test("signing out removes that browser's channel, also after it signed in a second time", async () => {
    const { owner, phone, laptop, alerted } = await twoBrowsers({ engine });
    await phone.signIn(owner);
    expect(await alerted()).toEqual(["laptop", "phone"]);
    await signOut(phone);
    expect(await alerted()).toEqual(["laptop"]);
    expect(await channelsOf(laptop)).toMatchObject([{ label: "laptop", session: "current" }]);
  });

  test("a lapsed session's channel is paused until it is moved to a new sign-in", async () => {
    const { intray, owner, laptop, alerted } = await twoBrowsers({ engine });
    const expiresAt = new Date(Date.now() - 1).toISOString();
    await intray.services.store.write(({ db }) => db.updateTable("session").set({ expiresAt }).execute());
    await laptop.signIn(owner);
    expect(await alerted()).toEqual([]);

    const { channel_id, session } = (await channelsOf(laptop)).find(({ label }) => label === "phone");
    expect(session).toBe("ended");
    expect(await owner.testAlertChannel({ channel_id })).toMatchObject({ accepted: false });
    await owner.updateAlertChannel({ channel_id, session: "current" });
    expect(await alerted()).toEqual(["phone"]);
  });
});

test.each([
  ["a password change elsewhere", ({ laptop }) => changePassword(laptop), ["laptop"]],
  ["the end of all other sessions", ({ laptop }) => revokeOthers(laptop), ["laptop"]],
  ["another person's sign-in", async ({ intray, phone }) => phone.signIn(await intray.person()), ["laptop"]],
  ["a password reset", reset, []],
  ["a failed sign-in", ({ owner, phone }) => phone.signIn({ ...owner, password: "x" }), ["laptop", "phone"]],
])("after %s, only browsers that are still signed in get alerts", async (_, happen, left) => {
  const team = await twoBrowsers();
  await happen(team);
  expect(await team.alerted()).toEqual(left);
});

test.each([
  ["a password change", ({ laptop }) => changePassword(laptop)],
  ["the end of all other sessions", ({ laptop }) => revokeOthers(laptop)],
  ["a password reset", reset],
  ["the last sign-out", async ({ phone, laptop }) => [await signOut(laptop), await signOut(phone)]],
])("channels that name no session work until %s", async (_, happen) => {
  const team = await twoBrowsers({ withoutSessions: true });
  await signOut(await signedInVisitor(team.intray.url, team.owner));
  expect(await team.alerted()).toEqual(["laptop", "phone"]);
  await happen(team);
  expect(await team.alerted()).toEqual([]);
});
