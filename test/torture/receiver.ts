import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A webhook receiver that adds each message's id to `delivered`. It needs no test runner. */
export async function startReceiver(delivered = new Set()) {
  const server = createServer(async (post, reply) => {
    // A killed server leaves a post half sent.
    const { challenge, data } = await json(post).catch(() => ({}));
    if (data) delivered.add(data.id);
    reply.end(JSON.stringify({ challenge }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  return {
    origin,
    subscription: { url: `${origin}/hook`, secret: `whsec_${randomBytes(32).toString("base64")}` },
    close: () => server.close().closeAllConnections(),
  };
}
