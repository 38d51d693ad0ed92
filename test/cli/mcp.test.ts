import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { cleanEnvironment, cliFile, startCli } from "../support/cli.ts";
import { team } from "../support/intray.ts";
import { eras } from "../support/mcp.ts";
import { sendTask } from "../support/tasks.ts";

test.each(eras)(
  "the official client works through it with the %s protocol, also after an outage",
  async (era) => {
    const { intray, owner, requester, worker } = await team();
    const client = new Client(
      { name: "test", version: "1" },
      era === "2026" ? { versionNegotiation: { mode: "auto" } } : {},
    );
    const args = [cliFile, "mcp", "--config", requester.configFile];
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, env: cleanEnvironment() }),
    );
    onTestFinished(() => client.close());
    const call = (name, args = {}) => client.callTool({ name, arguments: args });
    const failure = (text) => ({ isError: true, content: [{ text: expect.stringMatching(text) }] });

    expect(client.getNegotiatedProtocolVersion()).toMatch(era);
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("create_task");
    await intray.stop();
    expect(await call("get_mailbox")).toMatchObject(failure(/^unavailable: .*server is running/));
    await intray.restart();
    await call("create_task", { recipient_id: worker.id, title: "café", request: "Read", request_key: "k" });
    expect((await worker.listTasks()).tasks).toMatchObject([{ title: "café" }]);

    const [{ mailbox_id, credentials }] = (await owner.listMailboxes()).mailboxes;
    await owner.revokeCredential({ mailbox_id, credential_id: credentials[0].credential_id });
    expect(await call("get_mailbox")).toMatchObject(failure(/^unauthenticated: /));
  },
);

test("a cancelled claim takes nothing, and closing its input ends it", async () => {
  const agents = await team();
  const forwarder = startCli(["mcp", "--config", agents.worker.configFile], { input: null });
  const send = (message) =>
    forwarder.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const call = (id, name, args = {}) => send({ id, method: "tools/call", params: { name, arguments: args } });

  call(1, "claim_task", { request_key: "k", wait_seconds: 50 });
  call(2, "read_messages", { after_sequence: 1, wait_seconds: 50 });
  call(3, "get_mailbox");
  await forwarder.printed(/"id":3/);
  send({ method: "notifications/cancelled", params: { requestId: 1 } });
  call(4, "get_mailbox");
  await forwarder.printed(/"id":4/);

  const { task_id } = await sendTask(agents);
  forwarder.child.stdin.end();
  const { status, stdout } = await forwarder.exited;
  expect(status).toBe(0);
  expect(stdout).not.toContain('"id":1');
  expect(await agents.worker.getTask({ task_id })).toMatchObject({ status: "submitted" });
});
