import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { makeSignature, symmetricDecrypt } from "better-auth/crypto";
import { betterAuth } from "better-auth/minimal";
import { describe, expect, test } from "vitest";
import { authOptions } from "../../src/server/sign-in/auth.ts";
import { tables } from "../../src/store/schema/index.ts";
import { engines, team } from "../support/intray.ts";
import { mailboxOf, newApp, newVisitor, signedInVisitor } from "./visitor.ts";

/** Every text in the database, and every text inside those that are JSON. */
async function storedTexts({ db }) {
  const texts = new Set();
  const collect = (_, value) => {
    if (typeof value !== "string" || texts.has(value)) return value;
    texts.add(value);
    if (/^[[{]/.test(value)) JSON.parse(value, collect);
    return value;
  };
  for (const name of Object.keys(tables))
    JSON.stringify(await db.selectFrom(name).selectAll().execute(), collect);
  return [...texts];
}

describe.each(engines)("on %s", (engine) => {
  test("a reader of the data, key included, can neither sign in nor get a token", async () => {
    const { intray, owner, requester } = await team({ engine });
    const { url, services } = intray;
    const [visitor, app] = [await signedInVisitor(url, owner), await newApp(url)];
    const first = await app.connect(visitor, requester);
    const { body: renewed } = await app.refresh(first);
    const code = await app.code(visitor, requester);
    const device = await owner.startConnection();
    await owner.confirmConnection({ code: device.code, mailbox_id: requester.id });
    const [cookieName, sessionToken] = visitor.cookie.match(/^(.*?)=(\w+)/).slice(1);

    const { secret } = authOptions(services);
    const stored = await storedTexts(services.store);
    const opened = await Promise.all(
      stored.map((data) => symmetricDecrypt({ key: secret, data }).catch(() => "")),
    );
    const files = engine === "sqlite" ? readdirSync(intray.options.data) : [];
    const readable = [
      ...stored,
      ...opened,
      ...files.map((name) => readFileSync(join(intray.options.data, name))),
    ];
    const tokens = [first, renewed].flatMap((set) => [set.access_token.split(".")[1], set.refresh_token]);
    for (const hidden of [
      ...tokens,
      code,
      sessionToken,
      device.secret,
      device.code,
      requester.token,
      owner.password,
    ]) {
      expect([...readable, ...intray.log].some((text) => text.includes(hidden))).toBe(false);
    }

    async function whatOpens(text) {
      const cookie = `${cookieName}=${encodeURIComponent(`${text}.${await makeSignature(text, secret)}`)}`;
      const tries = {
        session: await newVisitor(url, { cookie }).isSignedIn(),
        sessionOfBetterAuth:
          (
            await newVisitor(url, { cookie }).call(
              `/api/auth/oauth2/public-client?client_id=${app.client_id}`,
            )
          ).status === 200,
        token: (await mailboxOf(url, { access_token: text })) !== 401,
        accessToken: (await mailboxOf(url, { access_token: `access.${text}` })) !== 401,
        refreshToken: (await app.refresh({ refresh_token: text })).status === 200,
        device: (await newVisitor(url).call("/v1/connections/finish", { secret: text })).status === 200,
        code: (await app.exchange(text)).status === 200,
      };
      return Object.keys(tries).filter((way) => tries[way]);
    }
    const candidates = stored.filter((text) => /^[\w-]{32}$|^[\w-]{43}$/.test(text));
    expect((await Promise.all(candidates.map(whatOpens))).flat()).toEqual([]);
    // The same tries do succeed with the real secrets.
    const real = [sessionToken, requester.token, ...tokens.slice(2), device.secret, code];
    expect(new Set((await Promise.all(real.map(whatOpens))).flat()).size).toBe(7);
  });

  test("our tables have every column that better-auth knows", async () => {
    const { intray } = await team({ engine });
    const { services } = intray;
    const { tables: theirs } = await betterAuth(authOptions(services)).$context;
    // The columns of sign-in through other sites, which we do not offer.
    const unused = /^(access|refresh|id)Token|^scope$/;
    for (const { modelName, fields } of Object.values(theirs)) {
      const columns = Object.keys(fields).filter(
        (name) => modelName !== "sign_in_methods" || !unused.test(name),
      );
      const all = services.store.db
        .selectFrom(modelName)
        .select(columns.map((name) => `${modelName}.${name}`));
      await expect(all.execute()).resolves.toBeInstanceOf(Array);
    }
  });
});

test("only the endpoints of better-auth that we offer can be reached", async () => {
  const { intray, owner } = await team();
  const { cookie } = await signedInVisitor(intray.url, owner);
  const { call } = newVisitor(intray.url, { cookie });
  const paths = new Set(Object.values(betterAuth(authOptions(intray.services)).api).map(({ path }) => path));
  expect(paths.size).toBeGreaterThan(50);
  const reachable = [];
  for (const path of [...paths].filter(Boolean).sort()) {
    for (const [method, body] of [["GET"], ["POST", {}]]) {
      if ((await call(`/api/auth${path}`, body)).status !== 404) reachable.push(`${method} ${path}`);
    }
  }
  expect(reachable).toEqual([
    "POST /change-password",
    "GET /oauth2/authorize",
    "POST /oauth2/consent",
    "GET /oauth2/public-client",
    "POST /oauth2/register",
    "POST /oauth2/revoke",
    "POST /oauth2/token",
    "GET /passkey/generate-authenticate-options",
    "POST /passkey/verify-authentication",
    "POST /revoke-other-sessions",
    "POST /sign-in/email",
    "POST /sign-out",
  ]);
});

test("better-auth is not loaded until a person signs in", async () => {
  const { intray, owner, requester } = await team();
  const visitor = await signedInVisitor(intray.url, owner);
  const { access_token } = await (await newApp(intray.url)).connect(visitor, requester);
  await intray.stop();
  const callers = [requester.token, access_token].map((token) => ({ authorization: `Bearer ${token}` }));
  const plan = {
    data: intray.options.data,
    port: intray.options.port,
    callers: [...callers, { cookie: visitor.cookie }],
  };
  const script = new URL("loaded-libraries.ts", import.meta.url).pathname;
  const { stdout } = await promisify(execFile)(process.execPath, [
    "--import",
    "tsx",
    script,
    JSON.stringify(plan),
  ]);
  expect(JSON.parse(stdout)).toEqual({ statuses: [200, 200, 200], before: false, after: true });
});
