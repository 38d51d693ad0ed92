import { afterAll, afterEach, beforeAll, beforeEach, describe, expect } from "vitest";
import { operations } from "../../../src/contract/catalogue.ts";
import { CommitQueue } from "../../../src/store/commits/commit-queue.ts";
import { engines, startIntray } from "../../support/intray.ts";

/**
 * The commit queue may run a write twice, and keep only the second run. On SQLite these tests make it do so,
 * which shows up any write with an effect outside its batch. On PostgreSQL they leave the batch cache in use.
 */
function runWritesTwice() {
  const { submit } = CommitQueue.prototype;
  CommitQueue.prototype.submit = function (write) {
    if (this.store.engine === "sqlite" && this.waiting === 0) {
      const runAndUndo = async (batch) => {
        await write.run(batch);
        throw new Error("This run does not count");
      };
      submit.call(this, { ...write, run: runAndUndo }).catch(() => {});
    }
    return submit.call(this, write);
  };
  return () => {
    CommitQueue.prototype.submit = submit;
  };
}

function methodName(operation) {
  return operation.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
}

/** The same client, but a reply fails the test unless it has exactly the fields that the catalogue declares. */
function conforming(client) {
  const methods = operations.map(([name, { output }]) => [
    methodName(name),
    async (...args) => {
      const reply = await client[methodName(name)](...args);
      expect(output.parse(reply), `The reply of ${name}`).toEqual(reply);
      return reply;
    },
  ]);
  return { ...client, ...Object.fromEntries(methods) };
}

/**
 * Defines tests that share one server, since starting one costs more than most tests do. Each test is given
 * its team: `intray`, `owner` (the operator, on the max plan), `neighbour` (another person, on that plan too),
 * and new paired mailboxes of the owner's, `requester` and `worker`, which hold the `permissions`.
 */
export function onSharedServer(define, { permissions = [], ...options } = {}) {
  const cleanUps = [];
  let shared: object;
  let logged = 0;

  beforeAll(async () => {
    cleanUps.push(runWritesTwice());
    const server = await startIntray({
      ...options,
      expectsErrors: true,
      atEnd: (step) => cleanUps.push(step),
    });
    const intray = Object.assign(Object.create(server), {
      person: async (...args) => conforming(await server.person(...args)),
      mailbox: async (...args) => conforming(await server.mailbox(...args)),
    });
    shared = { intray, owner: await intray.person(), neighbour: await intray.person({ plan: "max" }) };
  });
  afterAll(async () => {
    for (const step of cleanUps.reverse()) await step();
  });

  beforeEach(async (team) => {
    const { intray, owner } = shared;
    logged = intray.log.length;
    Object.assign(team, shared, await pairOf(intray, owner, owner, permissions));
  });
  afterEach(() => {
    expect(shared.intray.log.slice(logged).filter((line) => JSON.parse(line).level >= 50)).toEqual([]);
  });
  define();
}

export function onEachEngine(define, options = {}) {
  describe.each(engines)("on %s", (engine) => onSharedServer(() => define(engine), { ...options, engine }));
}

/** A new requester and worker, paired. */
export async function pairOf(intray, requestersOwner, workersOwner, permissions = []) {
  const requester = await intray.mailbox(requestersOwner, "requester", permissions);
  const worker = await intray.mailbox(workersOwner, "worker", permissions);
  await intray.pair(requester, worker);
  return { requester, worker };
}

/** Resolves once exactly this many long polls are asleep on the server. */
export function waiters(intray, count) {
  return expect.poll(() => intray.services.waits.count, { interval: 5, timeout: 20_000 }).toBe(count);
}

/** A time that far ahead of the server's clock. */
export function fromNow({ clock }, milliseconds) {
  return new Date(clock.now() + milliseconds).toISOString();
}
