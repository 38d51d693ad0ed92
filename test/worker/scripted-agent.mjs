// An Agent Client Protocol agent that does what its task's request says.
//
// The request holds `SCRIPT` and a JSON list of turns, each a list of steps. The agent writes all that
// happens to it to the file in its first argument, and keeps its conversations beside that file. In a
// sandbox it writes to its home folder instead.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { appendFileSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as acp from "@agentclientprotocol/sdk";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [named, ...flags] = process.argv.slice(2);
const diary = process.env.SANDBOX_RUNTIME ? `${process.env.HOME}/diary` : named;
const tools = new Client({ name: "scripted", version: "1" });
const record = (event) =>
  appendFileSync(diary, `${JSON.stringify({ pid: process.pid, at: Date.now(), ...event })}\n`);
const cancels = new EventEmitter().setMaxListeners(0);
const turnsFile = (sessionId) => `${diary}.${sessionId}`;

async function open({ sessionId = randomUUID(), mcpServers: [{ command, args }], cwd }) {
  await tools.connect(new StdioClientTransport({ command, args }));
  const offered = (await tools.listTools()).tools.map(({ name }) => name);
  record({ opened: sessionId, cwd, offered, env: process.env });
  return { sessionId };
}

const steps = {
  say: (text, { update }) =>
    update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } }),
  cost: (amount, { update }) =>
    update({ sessionUpdate: "usage_update", used: 1, size: 2, cost: { amount, currency: "USD" } }),
  announce: (call, { update }) => update({ sessionUpdate: "tool_call", ...call }),
  async call([name, args]) {
    const { content, isError } = await tools.callTool({ name, arguments: args });
    record({ called: name, reply: content[0].text, isError });
  },
  async permit(toolCall, { client, sessionId }) {
    const kinds = ["allow_always", "allow_once", "reject_once"];
    const options = kinds.map((kind) => ({ kind, name: kind, optionId: `option ${kind}` }));
    const { outcome } = await client.request("session/request_permission", {
      sessionId,
      toolCall: { toolCallId: randomUUID(), ...toolCall },
      options,
    });
    record({ permission: outcome.optionId?.slice("option ".length) ?? "cancelled" });
  },
  write: ([path, text]) => writeFileSync(path, text),
  link: ([path, target]) => symlinkSync(target, path),
  /** Hands its own script to the first peer on offer. */
  async passOn(_, { script }) {
    const { description } = (await tools.listTools()).tools.find(({ name }) => name === "delegate");
    const [peer] = description.match(/[0-9a-f]{32}/);
    await steps.call(["delegate", { peer, title: "Over to you", request: `SCRIPT ${script}` }]);
  },
  /** Starts a process that has left the agent's group, dropped its environment and ignores SIGTERM. */
  async stray() {
    const program = "trap '' TERM; echo; while :; do /bin/sleep 1; done";
    const child = spawn("/bin/sh", ["-c", program], { detached: true, env: {} });
    await new Promise((resolve) => child.stdout.once("data", resolve));
    record({ stray: child.pid });
  },
  async until(file) {
    record({ awaiting: file });
    while (!existsSync(file)) await sleep(10);
  },
  async shell(command, { update }) {
    const call = { toolCallId: randomUUID(), title: command, kind: "execute", rawInput: { command } };
    await update({ sessionUpdate: "tool_call", ...call });
    const child = spawn("sh", ["-c", `exec 2>&1; ${command}`], { stdio: ["ignore", "pipe", "ignore"] });
    const [output, [exit]] = await Promise.all([text(child.stdout), once(child, "exit")]);
    record({ output });
    const content = [{ type: "content", content: { type: "text", text: output } }];
    await update({
      sessionUpdate: "tool_call_update",
      ...call,
      status: exit ? "failed" : "completed",
      content,
    });
  },
  plan: (entries, { update }) => update({ sessionUpdate: "plan", entries }),
  /** Goes on until the worker cancels the turn. */
  hang: (_, { cancelled }) => cancelled,
  print: (text) => process.stdout.write(text),
  fail(error) {
    const { code = -32603, message = error, data } = error;
    throw new acp.RequestError(code, message, data);
  },
  exit: (status) => process.exit(status),
};

async function prompt({ params: { sessionId, prompt }, client }) {
  const [{ text: said }] = prompt;
  record({ prompt: said, sessionId });
  // A test puts an agent in trouble by writing its one step to this file.
  const trouble = existsSync(`${named}.trouble`) && JSON.parse(readFileSync(`${named}.trouble`, "utf8"));
  const script = [...said.matchAll(/^SCRIPT (.*)$/gm)].at(-1)?.[1];
  const [turn = [], ...rest] = JSON.parse(script ?? readFileSync(turnsFile(sessionId), "utf8"));
  writeFileSync(turnsFile(sessionId), JSON.stringify(trouble ? [turn, ...rest] : rest));
  const update = (update) => client.notify("session/update", { sessionId, update });
  const cancelled = once(cancels, "cancel");
  for (const step of trouble ? [trouble] : turn) {
    const [[name, argument]] = Object.entries(step);
    if (name === "stop") return { stopReason: argument };
    await steps[name](argument, { client, sessionId, update, script, cancelled });
  }
  return { stopReason: "end_turn", usage: { totalTokens: 1000, inputTokens: 900, outputTokens: 100 } };
}

if (flags.includes("--banner")) process.stdout.write("Welcome!\n\u001b]0;agent\u0007\u001b[?25l");

const agentCapabilities = flags.includes("--forgetful") ? {} : { loadSession: true };
const connection = acp
  .agent()
  .onRequest("initialize", () => ({ protocolVersion: acp.PROTOCOL_VERSION, agentCapabilities }))
  .onRequest("session/new", ({ params }) => open(params))
  .onRequest("session/load", ({ params }) => open(params))
  .onRequest("session/prompt", prompt)
  .onNotification("session/cancel", () => void cancels.emit("cancel"))
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
await connection.closed;
process.exit(0);
