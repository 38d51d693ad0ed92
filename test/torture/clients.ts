import { createClient } from "../../src/client/index.ts";
import { clientOver } from "../../src/client/methods.ts";
import { nodeTransport } from "../../src/client/node-transport.ts";

const retries = Number.POSITIVE_INFINITY;

/**
 * The product's own client, which retries until it has an answer. Each try goes to any server, and a
 * few replies are thrown away on top of those that the strikes cut off.
 */
function roaming({ urls, ledger, luck, signal }, headers) {
  const transports = urls.map((url) => nodeTransport(url, headers));
  const client = clientOver(
    async (request) => {
      const reply = await luck
        .pick(transports)({ ...request, signal: undefined })
        .catch((error) => {
          if (error.code === "ECONNRESET") ledger.count("requests cut off");
          throw error;
        });
      if (luck.chance(0.02)) throw new Error("the reply was lost");
      return reply;
    },
    { retries },
  );
  const stoppable = Object.entries(client).map(([name, call]) => [name, (args) => call(args, { signal })]);
  return Object.fromEntries(stoppable);
}

/** Makes the owner and the mailboxes, all paired, through the same interfaces as a new user. */
export async function enrol(world, setupUrl) {
  const [origin] = world.urls;
  const login = { email: "owner@example.com", password: "correct horse battery" };
  await clientOver(nodeTransport(origin, {})).signUp({ ...login, token: setupUrl.split("#")[1] });
  const signedIn = await fetch(`${origin}/api/auth/sign-in/email`, {
    method: "POST",
    headers: { origin, "content-type": "application/json" },
    body: JSON.stringify(login),
  });
  const cookies = signedIn.headers.getSetCookie().map((cookie) => cookie.split(";")[0]);
  const headers = { origin, cookie: cookies.join("; ") };
  const owner = clientOver(nodeTransport(origin, headers));

  const mailboxes = [];
  for (const label of ["requester 1", "requester 2", "worker 1", "worker 2"]) {
    const { mailbox_id } = await owner.createMailbox({ label });
    const { token } = await owner.createCredential({ mailbox_id });
    for (const { id } of mailboxes) await owner.pairMailbox({ mailbox_id, peer_id: id });
    const direct = createClient({ url: origin, token, retries });
    mailboxes.push({ ...roaming(world, { authorization: `Bearer ${token}` }), id: mailbox_id, direct });
  }
  return {
    owner: roaming(world, headers),
    auditor: owner,
    mailboxes,
    requesters: mailboxes.slice(0, 2),
    workers: mailboxes.slice(2),
  };
}
