import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const finish = (result) => ({ tool: "finish", args: { outcome: "completed", result } });

/**
 * A model on loopback that plays the steps of a script, one for each request, in the dialect of
 * whichever agent asks. A step is `{say}`, `{shell, folder?, escalate?}`, `{edit, from, to}`, `{read}`,
 * `{tool, args, server?}`, `{status}` for a lasting HTTP error, `{limit}` for a usage limit of that many
 * seconds, or a function of the request that gives one.
 */
export async function startScriptedModel() {
  const script = [];
  const requests = [];
  const keys = new Set();
  let calls = 0;
  let limitEnds = 0;

  const server = createServer(async (request, reply) => {
    if (request.method !== "POST") return void reply.writeHead(404).end();
    const body = await json(request);
    const { pathname } = new URL(request.url, "http://model");
    const send = (status, answer, headers = {}) =>
      void reply
        .writeHead(status, { "content-type": "application/json", ...headers })
        .end(JSON.stringify(answer));
    const { authorization, "x-api-key": key, "x-goog-api-key": googleKey } = request.headers;
    keys.add(key ?? googleKey ?? authorization?.replace("Bearer ", ""));

    // Every agent also asks for a title or the like, with no tools on offer.
    let step = { say: "A title" };
    const dialect = dialects[Object.keys(dialects).find((end) => pathname.endsWith(end))];
    if (dialect && body.tools?.length && Date.now() >= limitEnds) {
      requests.push(
        JSON.stringify([body.system, body.systemInstruction, body.input ?? body.messages ?? body.contents]),
      );
      step = (script[0]?.status ? script[0] : script.shift()) ?? { say: "Done." };
      if (typeof step === "function") step = await step(requests.at(-1), body);
      if (step.limit) limitEnds = Date.now() + step.limit * 1000;
    }
    if (Date.now() < limitEnds) {
      const error = { code: 429, type: "usage_limit_reached", message: "You have reached your usage limit." };
      return send(429, { error }, { "retry-after": Math.ceil((limitEnds - Date.now()) / 1000) });
    }
    if (step.status) {
      return send(step.status, {
        error: { code: step.status, type: "invalid_request_error", message: step.message },
      });
    }
    if (!dialect) return send(200, sideAnswer);

    reply.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of dialect(step, body, `call_${++calls}`)) {
      if (dialect === messages) reply.write(`event: ${event.type}\n`);
      reply.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
    }
    reply.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    /** What the model was shown each time, as JSON text. */
    requests,
    /** The API keys that it was sent. */
    keys,
    play: (...steps) => void script.push(...steps),
    /** Drops the steps that are left, and plays these. */
    replace: (...steps) => void script.splice(0, script.length, ...steps),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

const dialects = {
  "/responses": responses,
  "/chat/completions": chatCompletions,
  "/messages": messages,
  ":streamGenerateContent": generateContent,
};

/** One answer does for counting tokens, and for Gemini CLI's question of which model to use. */
const routing = JSON.stringify({ complexity_reasoning: "Simple", complexity_score: 1 });
const sideAnswer = {
  input_tokens: 100,
  totalTokens: 100,
  candidates: [{ content: { role: "model", parts: [{ text: routing }] }, finishReason: "STOP" }],
};

function* messages(step, { model }, id) {
  const usage = { input_tokens: 100, output_tokens: 10 };
  yield {
    type: "message_start",
    message: { id, type: "message", role: "assistant", model, content: [], usage },
  };
  if (step.say) {
    yield { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } };
    yield { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: step.say } };
  } else {
    const [name, args] = claudeCall(step);
    yield { type: "content_block_start", index: 0, content_block: { type: "tool_use", id, name, input: {} } };
    yield {
      type: "content_block_delta",
      index: 0,
      delta: { type: "input_json_delta", partial_json: JSON.stringify(args) },
    };
  }
  yield { type: "content_block_stop", index: 0 };
  yield { type: "message_delta", delta: { stop_reason: step.say ? "end_turn" : "tool_use" }, usage };
  yield { type: "message_stop" };
}

function claudeCall({ tool, args, server = "intray_task", shell, edit, from, to, read }) {
  if (shell) return ["Bash", { command: shell, description: "Run it" }];
  if (edit) return ["Edit", { file_path: edit, old_string: from, new_string: to }];
  return read ? ["Read", { file_path: read }] : [`mcp__${server}__${tool}`, args];
}

function* generateContent(step) {
  const [name, args] = step.say ? [] : geminiCall(step);
  const parts = [step.say ? { text: step.say } : { functionCall: { name, args } }];
  const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 };
  yield { candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata };
}

function geminiCall({ tool, args, server = "intray_task", shell, folder, edit, from, to, read }) {
  if (shell) return ["run_shell_command", { command: shell, description: "Run it", dir_path: folder }];
  if (edit)
    return ["replace", { file_path: edit, old_string: from, new_string: to, instruction: "Change it" }];
  return read ? ["read_file", { file_path: read }] : [`mcp_${server}_${tool}`, args];
}

function* responses(step, _body, id) {
  yield { type: "response.created", response: { id } };
  if (step.say) {
    const message = { type: "message", role: "assistant", id, content: [] };
    yield { type: "response.output_item.added", item: message };
    yield { type: "response.output_text.delta", item_id: id, delta: step.say };
    const content = [{ type: "output_text", text: step.say }];
    yield { type: "response.output_item.done", item: { ...message, content } };
  } else {
    const { args, ...named } = codexCall(step);
    const item = { type: "function_call", call_id: id, arguments: JSON.stringify(args), ...named };
    yield { type: "response.output_item.done", item };
  }
  const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
  yield { type: "response.completed", response: { id, usage } };
}

function codexCall({ tool, args, server = "intray_task", shell, folder, escalate, edit, from, to, read }) {
  if (tool) return { namespace: `mcp__${server}`, name: tool, args };
  const patch = `*** Begin Patch\n*** Update File: ${edit}\n@@\n-${from}\n+${to}\n*** End Patch`;
  const cmd = shell ?? (read ? `cat ${read}` : `apply_patch <<'PATCH'\n${patch}\nPATCH`);
  const escalation = escalate && { sandbox_permissions: "require_escalated", justification: "It writes." };
  return { name: "exec_command", args: { cmd, workdir: folder, yield_time_ms: 30_000, ...escalation } };
}

function* chatCompletions(step, body, id) {
  const chunk = (delta, finish_reason = null) => ({ id, choices: [{ index: 0, delta, finish_reason }] });
  if (step.say) {
    yield chunk({ role: "assistant", content: step.say });
  } else {
    const [name, args] = openCodeCall(step, body.tools);
    const call = { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(args) } };
    yield chunk({ role: "assistant", tool_calls: [call] });
  }
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
  yield { ...chunk({}, step.say ? "stop" : "tool_calls"), usage };
  yield "[DONE]";
}

function openCodeCall({ tool, args, server = "intray_task", shell, folder, edit, from, to, read }, tools) {
  const offered = (name) => tools.find((candidate) => candidate.function.name === name)?.function;
  const isVersion1 = "filePath" in offered("read").parameters.properties;
  const file = (path) => (isVersion1 ? { filePath: path } : { path });
  if (shell)
    return [isVersion1 ? "bash" : "shell", { command: shell, description: "Run it", workdir: folder }];
  if (edit) return ["edit", { ...file(edit), oldString: from, newString: to }];
  if (read) return ["read", file(read)];
  if (offered(`${server}_${tool}`) || isVersion1) return [`${server}_${tool}`, args];
  return ["execute", { code: `return await tools.${server}.${tool}(${JSON.stringify(args)})` }];
}
