import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { clientOver } from "../../src/client/methods.ts";
import { nodeTransport } from "../../src/client/node-transport.ts";
import { mailboxOf, newApp, newVisitor } from "../sign-in/visitor.ts";
import { startReceiver } from "../support/receiver.ts";
import { ask, button, region, screenNames, see, site, violations } from "./site.ts";

describe.each(screenNames)("on a %s", (screen) => {
  test("a typed device code is confirmed into a new mailbox, and a linked one is declined", async () => {
    const { page, intray } = await site(screen);
    const device = clientOver(nodeTransport(intray.url, {}));
    const wanted = await device.startConnection({ name: "codex on laptop" });
    await page.goto(wanted.url);
    await page.getByLabel("Code").fill("BBBB-BBBB");
    await button(page, "Continue").click();
    await page.getByRole("alert").waitFor();
    await page.getByLabel("Code").fill(wanted.code.toLowerCase().replace("-", " "));
    await button(page, "Continue").click();
    await see(page, "codex on laptop");
    await page.getByRole("radio", { name: "A new mailbox" }).check();
    await page.getByLabel("Name").fill("Reviewer");
    await button(page, "Connect").click();
    const { credential } = await device.finishConnection({ secret: wanted.secret, wait_seconds: 10 });
    await button(page, "Pair with requester").click();
    await see(page, "It can exchange tasks with requester.");
    expect(await violations(page)).toEqual([]);
    expect(await createClient(credential).getMailbox()).toMatchObject({
      label: "Reviewer",
      peers: [{ label: "requester" }],
    });

    const unwanted = await device.startConnection({ name: "a stranger" });
    await page.goto(unwanted.url_with_code);
    await see(page, unwanted.code);
    await button(page, "Decline").click();
    await see(page, "Nothing was given access");
    expect(await device.finishConnection({ secret: unwanted.secret })).toEqual({ status: "declined" });
  });

  test("a hosted app is refused, then granted one mailbox, then revoked", async () => {
    const { page, intray, worker } = await site(screen);
    const redirect_uri = `${(await startReceiver()).origin}/callback`;
    const app = await newApp(intray.url, { redirect_uris: [redirect_uri], application_type: "native" });
    async function answer(name) {
      await page.goto(String(await app.authorize(newVisitor(intray.url), { redirect_uri })));
      await see(page, "Notes app");
      await see(page, `Access goes to ${new URL(redirect_uri).host}`);
      await page.getByRole("radio", { name: "worker" }).check();
      await Promise.all([page.waitForURL(`${redirect_uri}*`), button(page, name).click()]);
      return new URL(page.url()).searchParams;
    }

    expect((await answer("Decline")).get("error")).toBe("access_denied");
    const { body: tokens } = await app.exchange((await answer("Allow")).get("code"), { redirect_uri });
    expect(await mailboxOf(intray.url, tokens)).toBe(worker.id);

    await page.goto(`/mailboxes/${worker.id}`);
    await see(page, "Connector, allowed");
    await page.getByRole("button", { name: "Revoke Notes app" }).click();
    await button(page.getByRole("dialog"), "Revoke").click();
    await expect.poll(() => mailboxOf(intray.url, tokens)).toBe(401);
  });

  test("a mailbox's card is described, given skills and published", async () => {
    const { page, owner, worker } = await site(screen);
    await page.goto(`/mailboxes/${worker.id}`);
    await ask(page, "Edit the description", "Save", { Description: "Reviews code." });
    await ask(page, "Add a skill", "Add", {
      Name: "Review",
      Description: "Finds faults.",
      Tags: "go, rust,",
      Examples: "Check this\n\nAnd this",
    });
    await ask(page, "Edit Review", "Save", { Name: "Code review" });
    await see(region(page, "A2A card"), "Code review");
    await page.getByRole("switch", { name: "Publish the card" }).click();

    await expect
      .poll(() => owner.getCard({ mailbox_id: worker.id }))
      .toMatchObject({
        description: "Reviews code.",
        published: true,
        skills: [
          { id: "review", name: "Code review", tags: ["go", "rust"], examples: ["Check this", "And this"] },
        ],
      });
    expect(await violations(page)).toEqual([]);
  });
});
