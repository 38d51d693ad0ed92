import { afterEach, describe, expect, test, vi } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/contract/limits.ts";
import { eraseUnusedClients } from "../../src/store/sign-in/connectors.ts";
import { engines, startIntray, team } from "../support/intray.ts";
import { freePort } from "../support/ports.ts";
import { decide, refusal, taskAwaitingApproval } from "../support/tasks.ts";
import { consent, mailboxOf, newApp, newVisitor, redirect_uri, signedInVisitor } from "./visitor.ts";

afterEach(() => vi.useRealTimers());

/** better-auth reads the system's clock. */
function pass(milliseconds) {
  const now = Date.now() + milliseconds;
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
}

async function withApp(options = {}, metadata = {}) {
  const parts = await team(options);
  const { url } = parts.intray;
  return {
    ...parts,
    url,
    app: await newApp(url, metadata),
    visitor: await signedInVisitor(url, parts.owner),
  };
}

describe.each(engines)("OAuth on %s", (engine) => {
  test("an access token is one mailbox's credential, and cannot decide", async () => {
    const parts = await withApp({ engine });
    const { url, app, visitor, owner, requester, worker } = parts;
    const tokens = await app.connect(visitor, requester);
    const second = await app.connect(visitor, worker);
    expect([await mailboxOf(url, tokens), await mailboxOf(url, second)]).toEqual([requester.id, worker.id]);
    expect((await owner.listConnectors()).connectors).toMatchObject([
      { mailbox_id: requester.id, name: "Notes app (app.example.com)", client_id: app.client_id },
      { mailbox_id: worker.id },
    ]);

    const connector = createClient({ url, token: tokens.access_token });
    const task = await taskAwaitingApproval(parts);
    expect(await refusal(decide(connector, task, "approved"))).toMatchObject({ code: "forbidden" });
    expect(await mailboxOf(url, { access_token: tokens.refresh_token })).toBe(401);
  });

  test("a grant outlives the owner's sign-in, a restart and its access token", async () => {
    const { intray, url, app, visitor, requester } = await withApp({ engine });
    const tokens = await app.connect(visitor, requester, { scope: "mailbox" });
    await visitor.call("/api/auth/sign-out", {});
    await intray.restart();
    expect(await mailboxOf(url, tokens)).toBe(requester.id);

    pass(HOUR);
    expect(await mailboxOf(url, tokens)).toBe(401);
    const { body: renewed } = await app.refresh(tokens, { scope: "mailbox" });
    pass(89 * DAY);
    expect(await mailboxOf(url, (await app.refresh(renewed)).body)).toBe(requester.id);
  });

  test("a refresh may be retried at once, but a later replay ends the grant", async () => {
    const { url, app, visitor, owner, requester } = await withApp({ engine });
    const tokens = await app.connect(visitor, requester);
    const { body: renewed } = await app.refresh(tokens);
    expect((await app.refresh(tokens)).body.refresh_token).toBe(renewed.refresh_token);
    expect(await mailboxOf(url, renewed)).toBe(requester.id);

    pass(MINUTE);
    expect((await app.refresh(tokens)).body.error).toBe("invalid_grant");
    expect(await mailboxOf(url, renewed)).toBe(401);
    expect((await owner.listConnectors()).connectors).toEqual([]);
  });

  test("the owner or the app can revoke a grant", async () => {
    const { url, app, visitor, owner, requester, worker } = await withApp({ engine });
    const [first, second] = [await app.connect(visitor, requester), await app.connect(visitor, worker)];
    const [{ mailbox_id, credential_id }] = (await owner.listConnectors()).connectors;
    expect(await mailboxOf(url, first)).toBe(requester.id);
    await owner.revokeCredential({ mailbox_id, credential_id });
    expect(await mailboxOf(url, first)).toBe(401);
    expect((await app.refresh(first)).body.error).toBe("invalid_grant");

    expect(await mailboxOf(url, second)).toBe(worker.id);
    expect((await app.revoke(second.refresh_token)).status).toBe(200);
    expect(await mailboxOf(url, second)).toBe(401);
    expect((await owner.listConnectors()).connectors).toEqual([]);
  });

  test("a code needs its verifier, and works once", async () => {
    const { url, app, visitor, requester } = await withApp({ engine });
    const code = await app.code(visitor, requester);
    expect((await app.exchange(code, { code_verifier: "x".repeat(43) })).body.error).toBe("invalid_grant");
    const { body: tokens } = await app.exchange(code);
    expect(await mailboxOf(url, tokens)).toBe(requester.id);
    expect((await app.exchange(code)).body.error).toBe("invalid_grant");
    expect(await mailboxOf(url, tokens)).toBe(401);
  });

  test("an app's name stays one line of text, and its secret is checked", async () => {
    const metadata = {
      client_name: `Notes\n\u202eapp ${"x".repeat(200)}`,
      token_endpoint_auth_method: "client_secret_post",
    };
    const { url, app, visitor, owner, requester } = await withApp({ engine }, metadata);
    const tokens = await app.connect(visitor, requester);
    expect((await owner.listConnectors()).connectors[0].name).toMatch(
      /^Notes app x{40} \(app.example.com\)$/,
    );
    expect((await app.refresh(tokens, { client_secret: "a guess" })).body.error).toBe("invalid_client");
    const withNul = { client_name: "a\0b", redirect_uris: [redirect_uri] };
    expect((await newVisitor(url).call("/api/auth/oauth2/register", withNul)).status).toBe(400);
  });

  test("when registrations pile up, old ones go unless they hold a grant", async () => {
    const { intray, url, app, visitor, requester } = await withApp({ engine });
    await app.connect(visitor, requester);
    const older = await newApp(url);
    pass(SECOND);
    const newer = await newApp(url);
    await intray.services.store.write((transaction) => eraseUnusedClients(transaction, 1));
    const pages = await Promise.all([app, older, newer].map((each) => each.authorize(visitor)));
    expect(pages.map(({ searchParams }) => searchParams.get("error"))).toEqual([
      null,
      "invalid_client",
      null,
    ]);
  });

  test("a grant that was never collected is cleared away, and its app stays registered", async () => {
    const { intray, app, visitor, owner, requester, url } = await withApp({ engine });
    await app.code(visitor, requester);
    expect((await owner.listConnectors()).connectors).toHaveLength(1);
    await intray.advance(12 * MINUTE);
    pass(11 * MINUTE);
    await app.authorize(visitor);
    expect((await owner.listConnectors()).connectors).toEqual([]);
    expect(await mailboxOf(url, await app.connect(visitor, requester))).toBe(requester.id);
  });
});

test.skipIf(!engines.includes("postgres"))(
  "a revocation tells on another server within a second",
  async () => {
    const { intray, app, visitor, owner, requester } = await withApp({ engine: "postgres" });
    const other = await startIntray({ ...intray.options, port: await freePort() });
    const tokens = await app.connect(visitor, requester);
    expect(await mailboxOf(other.url, tokens)).toBe(requester.id);
    const [{ mailbox_id, credential_id }] = (await owner.listConnectors()).connectors;
    await owner.revokeCredential({ mailbox_id, credential_id });
    await other.advance(SECOND);
    expect(await mailboxOf(other.url, tokens)).toBe(401);
  },
);

test("consent takes a signed-in owner, one of their mailboxes and an unaltered request", async () => {
  const { intray, url, app, visitor, owner, requester } = await withApp();
  const page = await app.authorize(newVisitor(url));
  expect(page.pathname).toBe("/consent");
  const altered = new URL(page);
  altered.searchParams.set("redirect_uri", "https://other.example.com/");
  const agent = newVisitor(url, { authorization: `Bearer ${requester.token}` });
  const otherPerson = await signedInVisitor(url, await intray.person());

  expect((await consent(newVisitor(url), page, requester)).status).toBe(401);
  expect((await consent(agent, page, requester)).status).toBe(403);
  expect((await consent(otherPerson, page, requester)).status).toBe(404);
  expect((await consent(visitor, page, {})).body.error.field).toBe("mailbox_id");
  expect((await consent(visitor, altered, requester)).body.error.message).toContain("altered");
  const declined = new URL((await consent(visitor, page)).body.url);
  expect(Object.fromEntries(declined.searchParams)).toMatchObject({
    error: "access_denied",
    state: "the state",
  });
  expect((await owner.listMailboxes()).mailboxes[0].credentials).toHaveLength(1);

  const granted = new URL((await consent(visitor, page, requester)).body.url);
  expect(granted.searchParams.get("iss")).toBe(`${url}/api/auth`);
  expect((await app.authorize(visitor, { prompt: "none" })).pathname).toBe("/consent");
});

test("a request without PKCE, or for another resource or address, gets no code", async () => {
  const { url, app, visitor } = await withApp();
  const outcome = async (changes) => {
    const { origin, pathname, searchParams } = await app.authorize(visitor, changes);
    return [origin + pathname, searchParams.get("error")];
  };
  const noPkce = { code_challenge: undefined, code_challenge_method: undefined };
  expect(await outcome(noPkce)).toEqual([redirect_uri, "invalid_request"]);
  expect(await outcome({ code_challenge_method: "plain" })).toEqual([redirect_uri, "invalid_request"]);
  expect(await outcome({ resource: "https://other.example.com/mcp" })).toEqual([
    redirect_uri,
    "invalid_target",
  ]);
  expect(await outcome({ redirect_uri: "https://other.example.com/" })).toEqual([
    `${url}/consent`,
    "invalid_redirect",
  ]);
  expect(await outcome({ client_id: "unknown" })).toEqual([`${url}/consent`, "invalid_client"]);
});

test("a program on the owner's machine may come back on any loopback port", async () => {
  const { app, visitor } = await withApp(
    {},
    { redirect_uris: ["http://localhost/callback"], scope: "openid" },
  );
  const page = await app.authorize(visitor, { redirect_uri: "http://localhost:4321/callback" });
  expect([page.pathname, page.searchParams.has("error")]).toEqual(["/consent", false]);
});

test("a server on plain HTTP beyond loopback offers passwords but no OAuth", async () => {
  const intray = await startIntray({ url: "http://intray.example.com" });
  const owner = await intray.person();
  const visitor = newVisitor(`http://127.0.0.1:${intray.options.port}`);
  expect((await visitor.call("/mcp", {})).headers.get("www-authenticate")).toBe("Bearer");
  expect((await visitor.call("/.well-known/oauth-protected-resource")).status).toBe(404);
  expect((await visitor.signIn(owner)).status).toBe(200);
});

test("a name under .localhost is loopback, so it offers OAuth over plain HTTP", async () => {
  const intray = await startIntray({ url: "http://intray.localhost" });
  const owner = await intray.person();
  const visitor = newVisitor(`http://127.0.0.1:${intray.options.port}`);
  const { body } = await visitor.call("/.well-known/oauth-protected-resource");
  expect(body.resource).toBe("http://intray.localhost/mcp");
  expect((await visitor.signIn(owner)).status).toBe(200);
});
