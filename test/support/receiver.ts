import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export function newSecret() {
  return `whsec_${randomBytes(32).toString("base64")}`;
}

/**
 * A loopback server that records what is posted to it, and echoes challenges. Set `answer` to a status,
 * or to a function of the post that gives a status or `{status, headers, body}`, perhaps later.
 */
export async function startReceiver() {
  const arrivals = new EventEmitter();
  let taken = 0;
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const text = body.toString();
    const json = request.headers["content-type"]?.includes("json") ? JSON.parse(text) : undefined;
    const post = { path: request.url, headers: request.headers, body, text, json };
    const isChallenge = json?.type === "verification";
    (isChallenge ? receiver.challenges : receiver.posts).push(post);
    const { answer, answerChallenge } = receiver;
    const answering = isChallenge
      ? answerChallenge(post)
      : typeof answer === "function"
        ? answer(post)
        : answer;
    arrivals.emit("post");
    const given = await answering;
    const {
      status = 200,
      headers = {},
      body: said = "",
    } = typeof given === "number" ? { status: given } : given;
    response.writeHead(status, headers).end(said);
  });
  server.on("connection", () => receiver.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });

  const { port } = server.address();
  const origin = `http://127.0.0.1:${port}`;
  const receiver = {
    port,
    origin,
    url: `${origin}/hook`,
    secret: newSecret(),
    connections: 0,
    posts: [],
    challenges: [],
    answer: 200,
    answerChallenge: ({ json }) => ({ body: JSON.stringify({ challenge: json.challenge }) }),
    /** The next post that is not a challenge, and that no earlier call has given. */
    async next() {
      const index = taken++;
      while (receiver.posts.length <= index) await once(arrivals, "post");
      return receiver.posts[index];
    },
  };
  return receiver;
}
