import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { fetchClientMetadataResource } from "@better-auth/cimd/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { engines, team } from "../support/intray.ts";
import { mailboxOf, newApp, redirect_uri, signedInVisitor } from "./visitor.ts";

// A document has to be at a public address, which no test may reach.
vi.mock("@better-auth/cimd/node", () => ({ fetchClientMetadataResource: vi.fn() }));

const client_id = "https://app.example.com/client.json";
const keysUrl = "https://app.example.com/keys.json";

async function withDocument(engine, document, keys = undefined) {
  const served = {
    [client_id]: { client_id, client_name: "Notes app", redirect_uris: [redirect_uri], ...document },
    [keysUrl]: keys,
  };
  vi.mocked(fetchClientMetadataResource).mockImplementation(async (url) => Response.json(served[url]));
  const { intray, owner, requester } = await team({ engine });
  const { url } = intray;
  return {
    url,
    requester,
    app: await newApp(url, { client_id }),
    visitor: await signedInVisitor(url, owner),
  };
}

describe.each(engines)("client metadata documents on %s", (engine) => {
  test("an app connects with no registration", async () => {
    const { url, app, visitor, requester } = await withDocument(engine, {
      token_endpoint_auth_method: "none",
    });
    const tokens = await app.connect(visitor, requester);
    expect(await mailboxOf(url, (await app.refresh(tokens)).body)).toBe(requester.id);
  });

  test("an app that publishes a key must sign with it, once for each request", async () => {
    const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const { url, app, visitor, requester } = await withDocument(
      engine,
      { token_endpoint_auth_method: "private_key_jwt", jwks_uri: keysUrl },
      { keys: [{ ...publicKey.export({ format: "jwk" }), kid: "1" }] },
    );
    const iat = Math.floor(Date.now() / 1000);
    const claims = {
      iss: client_id,
      sub: client_id,
      aud: `${url}/api/auth/oauth2/token`,
      iat,
      exp: iat + 60,
    };
    const signed = [
      { alg: "RS256", kid: "1" },
      { ...claims, jti: randomUUID() },
    ]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    const proof = {
      client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
      client_assertion: `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`,
    };

    const code = await app.code(visitor, requester);
    expect((await app.exchange(code)).body.error).toBe("invalid_client");
    const { body: tokens } = await app.exchange(code, proof);
    expect(await mailboxOf(url, tokens)).toBe(requester.id);
    expect((await app.refresh(tokens, proof)).body.error).toBe("invalid_client");
  });
});

test("a document that names another app is refused, in words that the consent page can show", async () => {
  const { app, visitor } = await withDocument("sqlite", {
    client_id: "https://other.example.com/client.json",
  });
  const { pathname, searchParams } = await app.authorize(visitor);
  expect(pathname).toBe("/consent");
  expect(searchParams.get("error_description")).toContain("does not match");
});

test("a document on loopback is never fetched", async () => {
  const { app, visitor } = await withDocument("sqlite", {});
  const real = await vi.importActual("@better-auth/cimd/node");
  vi.mocked(fetchClientMetadataResource).mockImplementation(real.fetchClientMetadataResource);
  let connections = 0;
  const receiver = createServer((socket) => socket.end(String(connections++))).listen(0, "127.0.0.1");
  onTestFinished(() => void receiver.close());
  await once(receiver, "listening");

  for (const host of ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"]) {
    const address = `https://${host}:${receiver.address().port}/client.json`;
    const { searchParams } = await app.authorize(visitor, { client_id: address });
    expect(searchParams.get("error_description")).toContain("private or reserved");
  }
  expect(connections).toBe(0);
});
