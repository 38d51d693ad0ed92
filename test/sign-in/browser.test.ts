import { once } from "node:events";
import { createServer } from "node:http";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { newPage } from "../support/browser.ts";
import { team } from "../support/intray.ts";
import { decide, update } from "../support/tasks.ts";

/** The app's side of OAuth: what it remembers, and the address that the browser comes back to. */
async function newAuthProvider(page) {
  const receiver = createServer((_, response) => response.end("Connected")).listen(0, "127.0.0.1");
  onTestFinished(() => void receiver.close());
  await once(receiver, "listening");
  const redirectUrl = `http://127.0.0.1:${receiver.address().port}/callback`;
  const kept = {};
  const keep = (name) => (value) => void Object.assign(kept, { [name]: value });
  return {
    redirectUrl,
    clientMetadata: {
      client_name: "Notes app",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    },
    clientInformation: () => kept.client,
    saveClientInformation: keep("client"),
    tokens: () => kept.tokens,
    saveTokens: keep("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep("discovery"),
    invalidateCredentials: () => keep("tokens")(undefined),
    redirectToAuthorization: async (address) => void (await page.goto(address.href)),
  };
}

test("the official MCP client completes OAuth through a browser, and runs the main job", async () => {
  const page = await newPage();
  const { intray, owner, requester, worker } = await team();
  const authProvider = await newAuthProvider(page);
  const newTransport = () => new StreamableHTTPClientTransport(new URL("/mcp", intray.url), { authProvider });
  const client = new Client({ name: "test", version: "1" });
  const call = async (name, args = {}) =>
    (await client.callTool({ name, arguments: args })).structuredContent;

  await expect(client.connect(newTransport())).rejects.toThrow(UnauthorizedError);
  await page.getByLabel("Email").fill(owner.email);
  await page.getByLabel("Password").fill(owner.password);
  await page.getByRole("button", { name: "Sign in", exact: true }).click();
  await page.getByText("Notes app").waitFor();
  await page.getByRole("radio", { name: "requester" }).check();
  await page.getByRole("button", { name: "Allow" }).click();
  await page.waitForURL((url) => url.href.startsWith(authProvider.redirectUrl));
  await newTransport().finishAuth(new URL(page.url()).searchParams);
  await client.connect(newTransport());
  onTestFinished(() => client.close());

  const order = { recipient_id: worker.id, title: "Review", request: "Review the plan.", request_key: "1" };
  const sent = await call("create_task", order);
  expect(sent.requester_id).toBe(requester.id);
  const asked = await update(worker, await update(worker, sent, "start"), "request_approval", {
    note: "Publish",
  });
  await update(worker, await decide(owner, asked, "approved"), "complete", { result: "Published." });

  // The client gets a new access token by itself.
  authProvider.saveTokens({ ...authProvider.tokens(), access_token: "access.expired" });
  expect(await call("get_task", { task_id: sent.task_id })).toMatchObject({ result: "Published." });

  const [{ mailbox_id, credential_id }] = (await owner.listConnectors()).connectors;
  await owner.revokeCredential({ mailbox_id, credential_id });
  await expect(call("get_mailbox")).rejects.toThrow(UnauthorizedError);
  expect(new URL(page.url()).pathname).toBe("/consent");
});
