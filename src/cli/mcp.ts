import {
  isJSONRPCNotification,
  isJSONRPCRequest,
  isJSONRPCResultResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  ProtocolErrorCode,
  type RequestId,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { fromReply } from "../client/methods.ts";
import { retrying } from "../client/retry.ts";
import { type IntrayError, unavailable } from "../contract/errors.ts";
import { readCredential } from "./credential.ts";

/**
 * Carries MCP between standard input and output and the server. It reads no more of a message than it must,
 * so every protocol version and extension that the server speaks works here too.
 */
export async function forward({ config }: { config?: string }): Promise<void> {
  const { url, token } = await readCredential(config);
  const agent = new StdioServerTransport();
  const server = new StreamableHTTPClientTransport(new URL("/mcp", url), {
    requestInit: { headers: { authorization: `Bearer ${token}` } },
  });
  const calls = new Map<RequestId, AbortController>();

  function toAgent(message: JSONRPCMessage): void {
    if (!("method" in message)) calls.delete(message.id as RequestId);
    const agreed = isJSONRPCResultResponse(message) && message.result.protocolVersion;
    if (typeof agreed === "string") server.setProtocolVersion(agreed);
    agent.send(message).catch(() => agent.close());
  }

  function toServer(message: JSONRPCMessage): void {
    if (isJSONRPCRequest(message)) {
      const call = new AbortController();
      const fail = (error: IntrayError): void => {
        if (calls.has(message.id)) toAgent(failureOf(message, error));
      };
      const onRequestStreamEnd = (): void => fail(unavailable("Intray closed the connection."));
      const send = (): Promise<void> =>
        server.send(message, { requestSignal: call.signal, onRequestStreamEnd }).catch(throwCause);
      calls.set(message.id, call);
      // Only the agent knows whether its call is safe to repeat.
      retrying({ retries: 0 }, call.signal, send).catch(fail);
    } else if (isJSONRPCNotification(message) && message.method === "notifications/cancelled") {
      // Over HTTP a call is cancelled by hanging up, which is what stops an abandoned claim taking a task.
      const id = message.params?.requestId as RequestId;
      calls.get(id)?.abort();
      calls.delete(id);
    } else {
      // Nobody awaits an answer to these, and the next request will meet the same failure.
      server.send(message).catch(() => {});
    }
  }

  server.onmessage = toAgent;
  agent.onmessage = toServer;
  agent.onclose = () => void server.close();
  await Promise.all([server.start(), agent.start()]);
}

/** Unwraps the SDK's error to the server's own refusal, or to why it could not be reached. */
function throwCause(error: Error): never {
  if (error instanceof SdkHttpError) fromReply({ status: error.status, body: String(error.data.text) });
  throw error.cause ?? error;
}

/** A tool's failure is a result, because that is what reaches the model. */
function failureOf({ id, method }: JSONRPCRequest, { code, message }: IntrayError): JSONRPCMessage {
  const text = `${code}: ${message}`;
  return method === "tools/call"
    ? {
        jsonrpc: "2.0",
        id,
        result: { resultType: "complete", isError: true, content: [{ type: "text", text }] },
      }
    : { jsonrpc: "2.0", id, error: { code: ProtocolErrorCode.InternalError, message: text } };
}
