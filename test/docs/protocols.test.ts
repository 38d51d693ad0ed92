import { expect, test, vi } from "vitest";
import { team } from "../support/intray.ts";
import { freePort } from "../support/ports.ts";
import { newSecret } from "../support/receiver.ts";
import { commands, examples, filled, outputOf, terminal } from "./support.ts";

async function reader(options = {}) {
  const { intray, requester, worker } = await team(options);
  return {
    requester,
    worker,
    ...terminal({ WORKER_ID: worker.id, TOKEN: requester.token, SECRET: newSecret() }),
    here: (example) => filled(example, { "http://127.0.0.1:7411": intray.url }),
    async review() {
      const { task_id, revision } = (await worker.claimTask({ wait_seconds: 50 })).task;
      await worker.updateTask({ task_id, revision, action: "complete", result: "It holds up." });
    },
  };
}

test("A2A's curl command gets a result", async () => {
  const { run, here, review } = await reader();
  const [printed] = await Promise.all([run(here(commands("a2a.md")[0])), review()]);
  expect(JSON.parse(printed).task.artifacts[0].parts).toEqual([{ text: "It holds up." }]);
});

test("MCP's curl command shows the mailbox", async () => {
  const { run, here, requester } = await reader();
  const { result } = JSON.parse(await run(here(commands("mcp.md")[0])));
  expect(result.structuredContent.mailbox_id).toBe(requester.id);
});

test.for(["a2a.md", "mcp.md"])("the program in %s prints a result", async (page) => {
  const { startScript, here, review } = await reader();
  const [printed] = await Promise.all([outputOf(startScript(here(examples(page, "js")[0]))), review()]);
  expect(printed).toBe("It holds up.\n");
});

test("the webhook receiver and the watcher both print a message", async () => {
  const port = await freePort();
  const { requester, worker, run, startScript, here } = await reader({
    allowWebhookOrigins: [`http://127.0.0.1:${port}`],
  });
  const [receiving, watching] = examples("webhooks.md", "js");
  const receiver = startScript(filled(receiving, { 8080: port }));
  const watcher = startScript(
    `const url = "${here("http://127.0.0.1:7411")}", token = process.env.TOKEN;\n${watching}`,
  );
  // The example prints nothing when it starts to listen.
  await vi.waitFor(() => fetch(`http://127.0.0.1:${port}`), { timeout: 30_000 });
  const subscription = JSON.parse(await run(here(filled(commands("webhooks.md")[0], { 8080: port }))));
  expect(subscription).toHaveProperty("subscription_id");

  await worker.sendMessage({ recipient_id: requester.id, text: "Good morning" });
  for (const program of [receiver, watcher]) await program.printed(/Good morning/);
});
