import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { furnishHome, loginFor } from "../../src/worker/agents/private-home.ts";
import { keyPlaceholder } from "../../src/worker/agents/profile.ts";
import { toConfig } from "../../src/worker/config/config.ts";
import { ModelGateway } from "../../src/worker/sandbox/model-gateway.ts";
import { scratchFolder } from "../support/intray.ts";

const key = "sk-a-made-up-key";

async function gatewayTo(answer) {
  const seen = [];
  const provider = createServer(async (sent, reply) => {
    const { authorization, "x-api-key": apiKey } = sent.headers;
    seen.push([sent.url, authorization ?? apiKey, await text(sent)]);
    answer(reply);
  });
  await once(provider.listen(0, "127.0.0.1"), "listening");
  const gateway = new ModelGateway(
    { url: `http://127.0.0.1:${provider.address().port}/base`, key },
    scratchFolder(),
    () => {},
  );
  await gateway.open();
  onTestFinished(() => {
    gateway.close();
    provider.close();
  });
  async function post(path, headers = {}, body = "") {
    const sent = request({ socketPath: gateway.socket, method: "POST", path, headers, agent: false });
    const [reply] = await once(sent.end(body), "response");
    return [reply.statusCode, await text(reply)];
  }
  return { gateway, seen, post };
}

test("the key is added to inference requests alone, and never to a body", async () => {
  const { seen, post } = await gatewayTo((reply) => reply.end("An answer"));
  expect(await post("/v1/messages?beta=true", { "x-api-key": keyPlaceholder }, keyPlaceholder)).toEqual([
    200,
    "An answer",
  ]);
  await post("/responses", { authorization: `Bearer ${keyPlaceholder}` });
  await post("/v1beta/models/m:generateContent?key=another", { authorization: "Bearer another" });
  for (const path of [
    "/v1/files",
    "/v1/messages/batches",
    "/v1/messages/../files",
    "/v1/threads/1/messages",
  ]) {
    expect((await post(path, { "x-api-key": keyPlaceholder }))[0], path).toBe(404);
  }
  expect(seen).toEqual([
    ["/base/v1/messages?beta=true", key, keyPlaceholder],
    ["/base/responses", `Bearer ${key}`, ""],
    ["/base/v1beta/models/m:generateContent", undefined, ""],
  ]);
});

test("a refusal is the worker's trouble until the model answers again, and does not repeat the key", async () => {
  const answers = [
    [401, `${key} is not valid`],
    [429, '{"error": {"type": "usage_limit_reached", "resets_at": 2000000000}}'],
    [200, "An answer"],
    [400, "The prompt is too long"],
  ];
  const { gateway, post } = await gatewayTo((reply) => {
    const [status, body] = answers.shift();
    reply.writeHead(status).end(body);
  });
  expect(await post("/responses")).toEqual([401, `${keyPlaceholder} is not valid`]);
  expect(gateway.trouble.message).toMatch(/not signed in/);
  await post("/responses");
  expect(gateway.trouble).toMatchObject({ message: expect.stringMatching(/usage limit/), resetsAt: 2e12 });
  await post("/responses");
  await post("/responses");
  expect(gateway.trouble).toBeUndefined();
});

test("the worker lends its own login, keeps a renewed one, and follows no link in the agent's home", async () => {
  const folder = scratchFolder();
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ["CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_CONFIG"]) vi.stubEnv(name, "");
  vi.stubEnv("CODEX_HOME", join(folder, "users-own"));
  const settings = {
    agent: "codex",
    mailboxConfig: "mailbox.json",
    workspace: ".",
    allowedPeers: ["0".repeat(32)],
  };
  const config = toConfig(settings, join(folder, "worker.json"));
  const [{ saved }, home, elsewhere] = [loginFor(config), join(folder, "home"), join(folder, "elsewhere")];
  for (const made of [join(saved, ".."), home, elsewhere]) mkdirSync(made, { recursive: true });
  writeFileSync(saved, '"first"');
  symlinkSync(elsewhere, join(home, ".codex"));

  const lent = join(home, ".codex/auth.json");
  for (const [before, returned] of [
    ['"first"', '"renewed"'],
    ['"renewed"', '"cut sh'],
  ]) {
    const keep = furnishHome(config, home);
    expect(readFileSync(lent, "utf8")).toBe(before);
    writeFileSync(lent, returned);
    await keep();
  }
  expect([readFileSync(saved, "utf8"), existsSync(join(elsewhere, "auth.json"))]).toEqual([
    '"renewed"',
    false,
  ]);
});
