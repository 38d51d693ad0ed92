import { describe, expect, test } from "vitest";
import { password } from "../support/intray.ts";
import { ask, button, link, region, screenNames, see, site, violations } from "./site.ts";

/** Plugs in a virtual authenticator, and gives a way to make it refuse or agree to verify its user. */
async function plugIn(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  const { authenticatorId } = await devtools.send("WebAuthn.addVirtualAuthenticator", {
    options: {
      protocol: "ctap2",
      transport: "internal",
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: true,
    },
  });
  return (isUserVerified) => devtools.send("WebAuthn.setUserVerified", { authenticatorId, isUserVerified });
}

describe.each(screenNames)("on a %s", (screen) => {
  test("a passkey is added, signs in, and signs each decision once it is required", async () => {
    const { page, owner, propose, read } = await site(screen);
    const verifyUser = await plugIn(page);
    const rule = page.getByRole("switch", { name: "Require a passkey" });

    // Passkeys cannot belong to an IP address, so the page leads to localhost.
    await page.goto("/settings");
    await link(page, "Open this page at http://localhost").click();
    await page.getByLabel("Email").fill(owner.email);
    await page.getByLabel("Password").fill(password);
    await button(page, "Sign in").click();
    await ask(page, "Add a passkey", "Add", { Name: "Phone", "Your password": password });
    await rule.click();
    await rule.and(page.locator("[aria-checked=true]")).waitFor();
    expect(await violations(page)).toEqual([]);

    await button(page, "Sign out").click();
    const task = await propose("Release", "Deploy to staging");
    await button(page, "Use a passkey").click();
    await link(page, "Release").click();
    await page.getByLabel("Decision note").fill("Go ahead");
    await verifyUser(false);
    await button(page, "Approve this request").click();
    await see(page, "No passkey was used");
    expect((await read(task)).approval.status).toBe("pending");

    await verifyUser(true);
    await button(page, "Approve this request").click();
    await see(region(page, "History"), "signed with a passkey");
    expect((await read(task)).approval).toMatchObject({ status: "approved", note: "Go ahead" });

    await link(page, "Settings").click();
    await rule.click();
    await rule.and(page.locator("[aria-checked=false]")).waitFor();
    await ask(page, "Remove Phone", "Remove", { "Your password": password });
    await see(page, "Add a passkey first");
    expect(await owner.listPasskeys()).toMatchObject({ required: false, passkeys: [] });
  });
});

test("changing the password signs another browser out, and its unsent note survives", async () => {
  const { page, owner, propose, open, browserOf } = await site();
  await open(await propose("Release", "Deploy to staging"));
  await page.getByLabel("Decision note").fill("Still thinking");

  const other = await browserOf(owner);
  await other.goto("/settings");
  await ask(other, "Change password", "Change", {
    "Current password": password,
    "New password": "a newer password",
  });
  await see(other, "Your password is changed");

  await button(page, "Decline").click();
  await page.getByLabel("Email").fill(owner.email);
  await page.getByLabel("Password").fill("a newer password");
  await button(page, "Sign in").click();
  expect(await page.getByLabel("Decision note").inputValue()).toBe("Still thinking");
});
