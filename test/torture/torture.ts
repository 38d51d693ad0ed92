import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { unfinishedStatuses } from "../../src/contract/statuses.ts";
import { readMail, request, supervise, work } from "./actors.ts";
import { audit } from "./audit.ts";
import { enrol } from "./clients.ts";
import { startCluster } from "./cluster.ts";
import { dice } from "./dice.ts";
import { Ledger } from "./ledger.ts";
import { startReceiver } from "./receiver.ts";

/** Strikes busy servers again and again, lets the work finish, and audits it. Gives the ledger. */
export async function torture({ engine, strikes, seed, onStrike = () => {} }) {
  const ledger = new Ledger();
  const receiver = await startReceiver(ledger.delivered);
  const cluster = await startCluster(engine, ["--allow-webhook-origin", receiver.origin], ledger.fault);
  const abandoned = new AbortController();
  setMaxListeners(0, abandoned.signal);
  try {
    const { setup_url } = await cluster.startAll();
    const world = { urls: cluster.urls, ledger, luck: dice(`${seed} network`), signal: abandoned.signal };
    Object.assign(world, await enrol(world, setup_url));
    for (const { direct } of world.mailboxes) await direct.createSubscription(receiver.subscription);

    const crew = (name, members, act) => startCrew(world, `${seed} ${name}`, members, act);
    const times = (count, members) => Array(count).fill(members).flat();
    const stopRequesters = crew("requester", times(4, world.requesters), request);
    const stopOthers = [
      crew("worker", times(8, world.workers), work),
      crew("approver", times(4, [world.owner]), supervise),
    ];
    const stopReaders = crew("reader", world.mailboxes, (_, __, mailbox) => readMail(world, mailbox, 1));

    const luck = dice(`${seed} strikes`);
    for (let struck = 1; struck <= strikes && ledger.faults.length === 0; struck++) {
      await ledger.afterWrites(luck.between(20, 200));
      await sleep(luck.between(0, 20));
      ledger.count(await cluster.strike(struck, luck));
      onStrike(struck, ledger);
    }

    await stopRequesters();
    await patientlyUntil(async () => {
      const { tasks, next_cursor } = await world.auditor.listAccountTasks({ statuses: unfinishedStatuses });
      // A task that finishes while it is being listed is left out, so only the cursor shows the end.
      return tasks.length === 0 && next_cursor === null;
    });
    await Promise.all([...stopOthers, stopReaders].map((stop) => stop()));
    for (const mailbox of world.mailboxes) while (await readMail(world, mailbox, 0));
    const messages = [...ledger.inboxes.values()].flatMap((inbox) => inbox.messages);
    await patientlyUntil(() => messages.every(({ id }) => ledger.delivered.has(id)));
    await audit(world);
  } catch (error) {
    ledger.fault(`The run broke off: ${error.stack}`);
  } finally {
    abandoned.abort();
    await cluster.remove();
    receiver.close();
  }
  return ledger;
}

/** Each member acts over and over. Gives the function that lets them finish what they are doing, and stop. */
function startCrew(world, seed, members, act) {
  let stopping = false;
  const loops = members.map(async (member, index) => {
    const luck = dice(`${seed} ${index}`);
    while (!stopping && !world.signal.aborted) {
      await act(world, luck, member).catch((error) => {
        if (!world.signal.aborted)
          world.ledger.fault(`A client was told: ${error.code ?? ""} ${error.stack}`);
      });
    }
  });
  return () => {
    stopping = true;
    return Promise.race([Promise.all(loops), sleep(patience, undefined, { ref: false })]);
  };
}

const patience = 90_000;

/** Gives up quietly, since the audit then names what is missing. */
async function patientlyUntil(isSo) {
  for (const until = Date.now() + patience; Date.now() < until && !(await isSo()); ) await sleep(100);
}
