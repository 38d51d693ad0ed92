// A receiver as a user would write one. It prints each event that it has verified, before it answers.
import { writeSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";

const [port, secret] = process.argv.slice(2);
const webhook = new Webhook(secret);

createServer(async (request, response) => {
  const body = await buffer(request).catch(() => undefined);
  if (!body) return;
  const { challenge, eventId, data } = webhook.verify(body, request.headers);
  if (data) writeSync(1, `event ${data.sequence} ${eventId}\n`);
  response.end(JSON.stringify({ challenge }));
}).listen(port, "127.0.0.1", () => writeSync(1, "listening\n"));
