import { executionAsyncId } from "node:async_hooks";
import { afterEach, describe, expect, test, vi } from "vitest";
import { DAY, MINUTE } from "../../src/contract/limits.ts";
import { resetSignIn } from "../../src/services/sign-in/reset.ts";
import { engines, startIntray, team } from "../support/intray.ts";
import { newVisitor, signedInVisitor } from "./visitor.ts";

afterEach(() => vi.useRealTimers());

async function twoBrowsers(engine) {
  const intray = await startIntray({ engine });
  const owner = await intray.person();
  const [here, there] = await Promise.all([owner, owner].map((who) => signedInVisitor(intray.url, who)));
  return { intray, owner, here, there };
}

describe.each(engines)("sessions on %s", (engine) => {
  test("signing out ends the session itself, not just the browser's cookie", async () => {
    const { intray, here, there } = await twoBrowsers(engine);
    const copy = newVisitor(intray.url, { cookie: here.cookie });
    expect(await copy.isSignedIn()).toBe(true);
    await here.call("/api/auth/sign-out", {});
    expect([await copy.isSignedIn(), await there.isSignedIn()]).toEqual([false, true]);
  });

  test("a person can sign out everywhere else", async () => {
    const { here, there } = await twoBrowsers(engine);
    await here.call("/api/auth/revoke-other-sessions", {});
    expect([await here.isSignedIn(), await there.isSignedIn()]).toEqual([true, false]);
  });

  test("changing the password needs the old one, and signs out everywhere else", async () => {
    const { owner, here, there } = await twoBrowsers(engine);
    const change = (currentPassword, newPassword) =>
      here.call("/api/auth/change-password", { currentPassword, newPassword, revokeOtherSessions: false });
    expect((await change("a wrong guess", "a new password")).status).toBe(400);
    expect((await change(owner.password, "short")).body.error.field).toBe("newPassword");
    expect((await change(owner.password, "a new password")).status).toBe(200);
    expect([await here.isSignedIn(), await there.isSignedIn()]).toEqual([true, false]);
    expect((await there.signIn(owner)).status).toBe(401);
    expect((await there.signIn({ email: " Owner@Example.com ", password: "a new password" })).status).toBe(
      200,
    );
  });

  test("a session ends after 30 days without use, and use renews it", async () => {
    const { here, there } = await twoBrowsers(engine);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 29 * DAY, shouldAdvanceTime: true });
    expect((await here.call("/v1/account")).headers.get("set-cookie")).toContain("Max-Age=2592000");
    expect((await here.call("/v1/account")).headers.get("set-cookie")).toBeNull();
    vi.setSystemTime(Date.now() + 2 * DAY);
    expect([await here.isSignedIn(), await there.isSignedIn()]).toEqual([true, false]);
  });

  test("a sign-in neither joins nor is undone by a transaction of ours", async () => {
    const { intray, owner } = await twoBrowsers(engine);
    const { commits } = intray.services;
    const visitor = newVisitor(intray.url);
    const submit = vi.spyOn(commits, "submit");
    let signingIn: Promise<unknown> | undefined;
    const failing = commits.submit({
      lane: "test",
      async run() {
        signingIn ??= visitor.signIn(owner);
        const lanes = () => submit.mock.calls.map(([{ lane }]) => lane);
        await vi.waitFor(() => expect(lanes()).toContain("unauthenticated"), { timeout: 10_000 });
        throw new Error("Rolled back");
      },
    });
    await expect(failing).rejects.toThrow("Rolled back");
    await signingIn;
    expect(await visitor.isSignedIn()).toBe(true);
  });
});

test("a sign-in with the old password does not slip past a reset", async () => {
  const { intray, owner } = await twoBrowsers("sqlite");
  const { services } = intray;
  const submit = services.commits.submit.bind(services.commits);
  // The reset comes after the password's check, and before the session's write.
  const held = vi.spyOn(services.commits, "submit").mockImplementation(async (write) => {
    if (write.lane !== "unauthenticated") return submit(write);
    held.mockRestore();
    await resetSignIn(services, { email: owner.email, password: "a new password" });
    return submit(write);
  });
  const visitor = newVisitor(intray.url);
  expect((await visitor.signIn(owner)).body.error.message).toContain("just been changed");
  expect(await visitor.isSignedIn()).toBe(false);
});

test("behind HTTPS the cookie is secure, and out of reach of scripts and other sites", async () => {
  const intray = await startIntray({ url: "https://intray.example.com" });
  const visitor = newVisitor(`http://127.0.0.1:${intray.options.port}`, { origin: intray.url });
  const { headers } = await visitor.signIn(await intray.person());
  expect(headers.get("set-cookie")).toMatch(/^__Secure-intray\..*HttpOnly; Secure; SameSite=Lax/);
  expect(await visitor.isSignedIn()).toBe(true);
});

test("a sign-in does not leave Node tracking every promise, which would slow the agents", async () => {
  await twoBrowsers("sqlite");
  const before = executionAsyncId();
  await Promise.resolve();
  expect(executionAsyncId()).toBe(before);
});

describe("tries", () => {
  /** How many of `count` calls, made at once, are refused for their rate. */
  async function limited(count, call) {
    const replies = await Promise.all(Array.from({ length: count }, (_, index) => call(index)));
    return replies.filter(({ status, headers }) => status === 429 && headers.has("retry-after")).length;
  }
  const from = (url, address) => newVisitor(url, { "x-forwarded-for": address });
  const guess = { email: "not an address", password: "a wrong guess" };
  const frozen = () => vi.useFakeTimers({ toFake: ["Date"] });

  test("are limited for each address, which a caller cannot choose", async () => {
    const { intray, owner } = await team();
    frozen();
    expect(await limited(25, (index) => from(intray.url, `192.0.2.${index}`).signIn(guess))).toBe(5);
    expect((await newVisitor(intray.url).signIn(owner)).body.error.message).toContain("Too many tries");
    await intray.advance(MINUTE);
    expect((await newVisitor(intray.url).signIn(owner)).status).toBe(200);
  });

  test("are counted for the address that a named proxy gives, and for a whole IPv6 network", async () => {
    const { intray, owner } = await team({ trustProxy: ["127.0.0.1"] });
    frozen();
    expect(await limited(25, (index) => from(intray.url, `192.0.2.${index}, 192.0.2.99`).signIn(guess))).toBe(
      5,
    );
    expect(await limited(25, (index) => from(intray.url, `2001:db8::${index}`).signIn(guess))).toBe(5);
    expect((await from(intray.url, "192.0.2.1").signIn(owner)).status).toBe(200);
  });

  test("are limited for an account, from all addresses together", async () => {
    const { intray, owner } = await team({ trustProxy: ["127.0.0.1"] });
    frozen();
    const wrong = { email: owner.email, password: "a wrong guess" };
    expect(await limited(42, (index) => from(intray.url, `192.0.2.${index}`).signIn(wrong))).toBe(2);
  });

  test.each(["/v1/connections", "/v1/accounts", "/api/auth/oauth2/register"])(
    "are limited at %s",
    async (path) => {
      const { url } = await startIntray();
      frozen();
      expect(await limited(22, () => newVisitor(url).call(path, {}))).toBe(2);
    },
  );
});
