import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createClient, signIn } from "../../src/client/index.ts";
import { cliFailure, cliJson, serveCli, startCli } from "../support/cli.ts";
import { engines, password, scratchDatabase, scratchFolder, startIntray, team } from "../support/intray.ts";
import { refusal } from "../support/tasks.ts";

const email = "owner@example.com";

test("the printed link makes the first account, and variables stand for flags", async () => {
  const HOME = scratchFolder();
  const plans = join(HOME, "plans.json");
  writeFileSync(plans, '{"max": {"tasks": 7}}');
  const env = {
    HOME,
    INTRAY_PLANS: plans,
    INTRAY_METRICS_TOKEN: "for-monitors",
    INTRAY_HOST: "",
    INTRAY_URL: "",
  };
  const server = await serveCli([], { env });
  const { url } = server;
  expect(url).toBe(`http://127.0.0.1:${server.port}`);
  expect(existsSync(join(HOME, ".intray/server/intray.db"))).toBe(true);

  const token = new URL(server.setup_url).hash.slice(1);
  const body = JSON.stringify({ token, email, password });
  await fetch(`${url}/v1/accounts`, {
    method: "POST",
    headers: { origin: url, "content-type": "application/json" },
    body,
  });
  expect((await (await signIn({ url, email, password })).getAccount()).limits.tasks).toBe(7);
  expect((await fetch(`${url}/metrics`, { headers: { authorization: "Bearer for-monitors" } })).status).toBe(
    200,
  );

  const { status, stderr } = await server.stop("SIGINT");
  expect(status).toBe(0);
  expect(stderr).not.toContain(token);
});

test("a person gets the link in words, and Ctrl+C stops the server", async () => {
  const server = startCli(["serve", "--port", "0"], { terminal: true });
  await server.printed(/Open this link to make your account[\s\S]*\/setup#[\w-]{43}\n/);
  server.child.stdin.write("\x03");
  expect((await server.exited).status).toBe(0);
});

test("each usual mistake at the start has its own message", async () => {
  const intray = await startIntray();
  const folder = scratchFolder();
  const failure = (...args) => cliFailure(["serve", "--port", "0", ...args], { cwd: folder });
  writeFileSync(join(folder, "plans.json"), '{"standard": {"taks": 5}}');

  expect(await failure("--port", intray.options.port)).toMatch(/is in use.*--port/);
  expect(await failure("--data", intray.options.data)).toMatch(/already using/);
  expect(await failure("--data", "plans.json/data")).toMatch(/Cannot keep data in .*plans.json.*--data/);
  expect(await failure("--plans", "plans.json")).toMatch(/plans.json: standard.taks is not a known field/);
  expect(await failure("--port", "6000")).toMatch(/Browsers refuse to open port 6000.*--port/);
  expect(await failure("--prot", "1")).toContain("Did you mean --port?");
  expect(await failure("--port", "http")).toContain("must be a whole number");

  await intray.stop();
  rmSync(join(intray.options.data, "intray.key"));
  expect(await failure("--data", intray.options.data)).toMatch(/key is missing.*INTRAY_KEY/);
});

test.each(engines)("admin sets up %s before any server runs", async (engine) => {
  const cwd = scratchFolder();
  const database = engine === "postgres" ? await scratchDatabase() : undefined;
  const data = join(cwd, "data");
  const flags = ["--data", data, ...(database ? ["--database", database] : [])];
  const create = [
    "admin",
    "account",
    "create",
    "--email",
    " Owner@Example.com",
    "--password-stdin",
    ...flags,
  ];
  expect(await cliJson(create, { input: `${password}\r\n` })).toMatchObject({ email, plan: "max" });
  const mailbox = [
    "mailbox",
    "create",
    "--account",
    email,
    "--label",
    "planner",
    "--permission",
    "task_manage",
  ];
  const credential = await cliJson(["admin", ...flags, ...mailbox]);
  expect(credential).toEqual({
    url: "http://127.0.0.1:7411",
    token: expect.stringMatching(/^[\w-]{43}$/),
    mailbox_id: expect.stringMatching(/^[0-9a-f]{32}$/),
  });

  const { url } = await startIntray({ data, database });
  expect(await createClient({ ...credential, url }).getMailbox()).toMatchObject({
    permissions: ["task_manage"],
  });
  expect(await (await signIn({ url, email, password })).getAccount()).toMatchObject({ operator: true });
});

test("what admin changes reaches a running server", async () => {
  const { intray, requester } = await team();
  const options = { cwd: scratchFolder(), env: { INTRAY_DATA: intray.options.data } };
  const admin = (...args) => cliJson(["admin", ...args], options);

  expect(await admin("credential", "create", "requester", "--out", "new.json")).not.toHaveProperty("token");
  const file = join(options.cwd, "new.json");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const second = createClient(JSON.parse(readFileSync(file, "utf8")));
  expect(await cliFailure(["admin", "credential", "create", "worker", "--out", file], options)).toContain(
    "exists",
  );

  await admin("mailbox", "permissions", "Requester", "--grant", "task_manage,task_orchestrate");
  await admin("mailbox", "permissions", requester.id, "--revoke", "task_manage");
  await admin("account", "plan", "--email", email, "--plan", "standard");
  const { credentials } = await admin("credential", "list", "requester");
  await admin("credential", "revoke", credentials[0].credential_id);
  await intray.advance(1000);

  expect(await refusal(requester.getMailbox())).toMatchObject({ code: "unauthenticated" });
  expect((await second.getMailbox()).permissions).toEqual(["task_orchestrate"]);
  expect((await admin("account", "list")).accounts).toMatchObject([{ email, plan: "standard" }]);
  expect((await admin("mailbox", "list")).mailboxes.map(({ credentials }) => credentials.length)).toEqual([
    1, 1,
  ]);
});

test("admin makes nothing in a mistyped folder", async () => {
  const data = join(scratchFolder(), "dta");
  const create = ["admin", "account", "create", "--data", data, "--email", email, "--password-stdin"];
  expect(await cliFailure(["admin", "account", "list", "--data", data])).toContain(
    `no Intray data in ${data}`,
  );
  expect(await cliFailure(create, { input: "short" })).toContain("password must have at least 8");
  expect(existsSync(data)).toBe(false);
});
