import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { cliJson, serveCli } from "../support/cli.ts";
import { password, scratchFolder } from "../support/intray.ts";

test("admin makes a credential for the server that is running", async () => {
  const env = { INTRAY_DATA: scratchFolder() };
  const server = await serveCli([], { env });
  await cliJson(["admin", "account", "create", "--email", "owner@example.com", "--password-stdin"], {
    env,
    input: password,
  });
  const credential = await cliJson(
    ["admin", "mailbox", "create", "--account", "owner@example.com", "--label", "planner"],
    { env },
  );
  expect(await createClient(credential).getMailbox()).toMatchObject({ label: "planner" });
  expect(await server.stop()).toMatchObject({ status: 0 });
});
