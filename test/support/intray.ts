import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { inject, onTestFinished } from "vitest";
import { createClient, signIn } from "../../src/client/index.ts";
import { createLog } from "../../src/server/log.ts";
import { startServer } from "../../src/server/server.ts";
import { createAccount } from "../../src/services/accounts/accounts.ts";
import { performAs } from "../../src/services/calls/perform.ts";
import { TestClock } from "./clock.ts";
import { freePort } from "./ports.ts";
import { newDatabase } from "./postgres.ts";

export const engines = inject("postgres") ? ["sqlite", "postgres"] : ["sqlite"];

export const password = "correct horse battery";

/** A folder that is removed after the test. */
export function scratchFolder(atEnd = onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), "intray-test-"));
  atEnd(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function scratchDatabase() {
  return newDatabase(inject("postgres"));
}

/**
 * A server in this process, on throwaway data, stopped after the test. `engine` is "sqlite" or "postgres";
 * other options go to the server. The test fails if the server logs an error, unless it `expectsErrors`.
 * To keep it for several tests, give an `atEnd` that collects the steps of its clean-up.
 */
export async function startIntray({
  engine = "sqlite",
  expectsErrors = false,
  atEnd = onTestFinished,
  ...overrides
} = {}) {
  const folder = scratchFolder(atEnd);
  const log: string[] = [];
  const options = {
    data: join(folder, "data"),
    database: engine === "postgres" && !overrides.database ? await scratchDatabase() : undefined,
    port: await freePort(),
    clock: new TestClock(),
    log: createLog("debug", { write: (line) => log.push(line) }),
    ...overrides,
  };
  let server = await startServer(options);
  let running = true;
  let people = 0;
  const { url, setupUrl } = server;

  const intray = {
    url,
    setupUrl,
    options,
    /** A scratch folder, with the data folder inside it. */
    folder,
    log,
    clock: options.clock,
    get services() {
      return server.services;
    },

    /** Moves the clock, and waits for the leases, deadlines and retention that fall due. */
    async advance(milliseconds) {
      await options.clock.advance(milliseconds);
      if (running) await server.services.sweeper.sweep();
    },

    async stop() {
      if (running) await server.close();
      running = false;
      // Lets this process's clients see that their idle connections have been closed.
      for (let turn = 0; turn < 3; turn++) await nextTurn();
    },

    /** Starts again on the same data and port. */
    async restart(changes = {}) {
      await intray.stop();
      server = await startServer({ ...options, ...changes });
      running = true;
    },

    /** A person's client, which signs in when it is first used. The first person is the operator, on the max plan. */
    async person({
      plan = undefined,
      email = people++ === 0 ? "owner@example.com" : `person${people}@example.com`,
    } = {}) {
      const { account_id: id } = await createAccount(server.services, { email, password, plan });
      let signedIn: ReturnType<typeof signIn> | undefined;
      const methods = Object.keys(createClient({ url, token: "" })).map((name) => [
        name,
        async (...args) => {
          signedIn ??= signIn({ url, email, password, retries: 0 });
          return (await signedIn)[name](...args);
        },
      ]);
      return { ...Object.fromEntries(methods), id, email, password };
    },

    /** An agent's client. It does not retry, so that tests see every refusal. */
    async mailbox(owner, label = "agent", permissions = []) {
      const { mailbox_id: id } = await performAs(server.services, owner.id, "create_mailbox", {
        label,
        permissions,
      });
      const credential = await performAs(server.services, owner.id, "create_credential", { mailbox_id: id });
      const configFile = join(folder, `${id}.json`);
      writeFileSync(configFile, JSON.stringify(credential), { mode: 0o600 });
      return { ...createClient({ ...credential, retries: 0 }), id, token: credential.token, configFile };
    },

    async pair(one, other) {
      await other.acceptPeerInvitation({ invitation: (await one.createPeerInvitation()).invitation });
    },
  };

  atEnd(async () => {
    await intray.stop();
    const errors = log.filter((line) => JSON.parse(line).level >= 50);
    if (errors.length > 0 && !expectsErrors) throw new Error(`The server logged errors:\n${errors.join("")}`);
  });
  return intray;
}

/** A person with two paired mailboxes. `permissions` go to both; other options go to `startIntray`. */
export async function team({ permissions = [], plan = undefined, ...options } = {}) {
  const intray = await startIntray(options);
  const owner = await intray.person({ plan });
  const requester = await intray.mailbox(owner, "requester", permissions);
  const worker = await intray.mailbox(owner, "worker", permissions);
  await intray.pair(requester, worker);
  return { intray, owner, requester, worker };
}
