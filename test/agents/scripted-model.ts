import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const finish = (result) => ({ tool: "finish", args: { outcome: "completed", result } });

/**
 * A model on loopback that plays the steps of a script, one for each request, in the dialect of
 * whichever agent asks. A step is `{say}`, `{shell, escalate?}`, `{edit, from, to}`, `{read}`,
 * `{tool, args, server?}`, `{status}` for an HTTP error, or a function of the request that gives one.
 */
export async function startScriptedModel() {
  const script = [];
  const requests = [];
  let calls = 0;

  const server = createServer(async (request, reply) => {
    if (request.method !== "POST") return void reply.writeHead(404).end();
    const body = await json(request);
    const dialect = request.url.endsWith("/responses") ? responses : chatCompletions;
    // Every agent also asks for a title, with no tools on offer.
    let step = { say: "A title" };
    if (body.tools?.length) {
      requests.push(JSON.stringify(body.input ?? body.messages));
      step = (script[0]?.status ? script[0] : script.shift()) ?? { say: "Done." };
      if (typeof step === "function") step = await step(requests.at(-1), body);
    }
    if (step.status) {
      reply.writeHead(step.status, { "content-type": "application/json" });
      return void reply.end(
        JSON.stringify({ error: { type: "invalid_request_error", message: step.message } }),
      );
    }
    reply.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of dialect(step, body, `call_${++calls}`)) {
      reply.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
    }
    reply.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    /** What the model was shown each time, as JSON text. */
    requests,
    play: (...steps) => void script.push(...steps),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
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

function codexCall({ tool, args, server = "intray_task", shell, escalate, edit, from, to, read }) {
  if (tool) return { namespace: `mcp__${server}`, name: tool, args };
  const patch = `*** Begin Patch\n*** Update File: ${edit}\n@@\n-${from}\n+${to}\n*** End Patch`;
  const cmd = shell ?? (read ? `cat ${read}` : `apply_patch <<'PATCH'\n${patch}\nPATCH`);
  const escalation = escalate && { sandbox_permissions: "require_escalated", justification: "It writes." };
  return { name: "exec_command", args: { cmd, ...escalation } };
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

function openCodeCall({ tool, args, server = "intray_task", shell, edit, from, to, read }, tools) {
  const offered = (name) => tools.find((candidate) => candidate.function.name === name)?.function;
  const isVersion1 = "filePath" in offered("read").parameters.properties;
  const file = (path) => (isVersion1 ? { filePath: path } : { path });
  if (shell) return [isVersion1 ? "bash" : "shell", { command: shell, description: "Run it" }];
  if (edit) return ["edit", { ...file(edit), oldString: from, newString: to }];
  if (read) return ["read", file(read)];
  if (offered(`${server}_${tool}`) || isVersion1) return [`${server}_${tool}`, args];
  return ["execute", { code: `return await tools.${server}.${tool}(${JSON.stringify(args)})` }];
}
