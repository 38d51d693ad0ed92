import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/** Above 10080, the last port that browsers and `fetch` refuse, and below those that the system hands out. */
const first = 11_000;
const share = 2000;
/** Ports are taken in turn, so that two servers that have yet to start are never given the same one. */
let turn = randomInt(share);

/** A port that is free now. Each test worker has its own share, so it stays free while a server restarts. */
export async function freePort() {
  for (;;) {
    const port = first + share * Number(process.env.VITEST_POOL_ID ?? 0) + (turn++ % share);
    const probe = createServer().listen(port, "127.0.0.1");
    const free = await once(probe, "listening").then(
      () => true,
      () => false,
    );
    await new Promise((resolve) => probe.close(resolve));
    if (free) return port;
  }
}
