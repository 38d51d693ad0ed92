import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";

/** One request exactly as given, which `fetch` does not allow. A `body` that is text or bytes goes as it is. */
export async function send({ url }, route, { token, headers = {}, body, signal } = {}) {
  const [method, path] = route.split(" ");
  const payload = typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
  const sent = request(url, {
    method,
    path,
    signal,
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(payload !== undefined && {
        "content-type": "application/json",
        "content-length": Buffer.byteLength(payload),
      }),
      ...headers,
    },
  });
  const [reply] = await once(sent.end(payload), "response");
  // The server may refuse a large body, and hang up, before all of it has been written.
  sent.on("error", () => {});
  const content = await text(reply);
  const isJson = content !== "" && reply.headers["content-type"]?.includes("json");
  return { status: reply.statusCode, headers: reply.headers, body: isJson ? JSON.parse(content) : content };
}

const signIns = new WeakMap();

/** The headers that a signed-in person's browser sends from the site's own pages. */
export async function browserOf(intray, person) {
  if (!signIns.has(person)) {
    const origin = intray.url;
    const { email, password } = person;
    const { headers, body } = await send(intray, "POST /api/auth/sign-in/email", {
      headers: { origin },
      body: { email, password },
    });
    if (!headers["set-cookie"]) throw new Error(`Could not sign in: ${JSON.stringify(body)}`);
    signIns.set(person, {
      origin,
      cookie: headers["set-cookie"].map((line) => line.split(";")[0]).join("; "),
    });
  }
  return signIns.get(person);
}

/** One JSON-RPC request to the MCP endpoint, as a script with no SDK would make it. */
export function mcpPost(intray, { token }, method, params, headers = {}) {
  return send(intray, "POST /mcp", {
    token,
    headers: { accept: "application/json", ...headers },
    body: { jsonrpc: "2.0", id: 1, method, params },
  });
}
