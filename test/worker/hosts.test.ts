import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { expect, onTestFinished } from "vitest";
import { cleanEnvironment } from "../support/cli.ts";
import { team } from "../support/intray.ts";
import { decide, sendTask } from "../support/tasks.ts";
import { inOwnNetwork } from "./own-network.ts";
import {
  approvalsAsked,
  commitFiles,
  configureWorker,
  finish,
  reaches,
  sandboxTest,
  script,
  shell,
  workerTeam,
} from "./support.ts";

/** Prints what the stand-in at that host answers, or "refused". */
const fetch = (host, options = "") => `curl --silent --fail ${options} ${host}:8080 || echo refused;`;

/** Runs a worker in a network of its own, where stand-ins answer at every address. */
async function spawnOffline({ intray, folder, workspace, spawn }) {
  commitFiles(workspace, { "a.txt": "one\n" });
  const [port, socket] = [new URL(intray.url).port, join(folder, "server.sock")];
  const bridge = createServer((from) => pipeline(from, connect(port, "127.0.0.1"), from, () => {}));
  await once(bridge.listen(socket), "listening");
  onTestFinished(() => void bridge.close());
  const standIns = [process.execPath, join(import.meta.dirname, "stand-ins.mjs"), port, socket];
  return (env) => spawn(cleanEnvironment(env), (worker) => inOwnNetwork([...standIns, ...worker]));
}

async function offlineTeam(settings, env = {}) {
  const members = await workerTeam(settings);
  const restart = await spawnOffline(members);
  return { ...members, restart, process: restart(env) };
}

sandboxTest("one approval covers a host for one task, and never a private address", async () => {
  const { send, reaches, owner } = await offlineTeam({ ...shell, sandbox: "auto" });
  const approveOnce = async (request) => {
    const asking = await reaches(await send(request), "awaiting_approval");
    await decide(owner, asking, "approved");
    const done = await reaches(asking, "completed");
    expect(approvalsAsked(done)).toBe(1);
    return done;
  };
  const twice = `(${fetch("packages.example.com")}) & ${fetch("PACKAGES.example.com.", "--proxytunnel")} wait`;
  const done = await approveOnce(twice);
  expect([done.approval.summary, done.result]).toEqual([
    expect.stringContaining("\npackages.example.com\n"),
    "reached 11.0.0.1\n".repeat(2),
  ]);
  await approveOnce(fetch("packages.example.com"));

  const unasked = ["127.0.0.1", "localhost", "10.0.0.1", "2130706433", "[::ffff:10.0.0.1]"].map((host) =>
    fetch(host, "--noproxy ''"),
  );
  const closed = [
    ...unasked,
    fetch("localhost"),
    fetch("11.0.0.1", "--noproxy '*'"),
    fetch("intranet.example.com"),
  ];
  expect((await approveOnce(closed.join(""))).result).toBe("refused\n".repeat(closed.length));
  expect((await approveOnce(fetch("loopback.example.com", "--proxytunnel"))).result).toBe("refused\n");
});

sandboxTest(
  "allowHosts opens ports and private addresses, setup reaches registries, and workspace-write asks for nothing",
  async () => {
    const { run } = await offlineTeam({
      ...shell,
      sandbox: "workspace-write",
      allowHosts: ["localhost:8080", "intranet.example.com", "10.0.0.2:9"],
      setup: `(${fetch("registry.npmjs.org")} ${fetch("other.example.com")}) > installed`,
    });
    const hosts = ["localhost", "intranet.example.com", "10.0.0.2", "registry.npmjs.org"];
    const { result } = await run(`cat installed; ${hosts.map((host) => fetch(host)).join("")}`);
    expect(result.split("\n")).toEqual([
      "reached 11.0.0.3",
      "refused",
      "reached 127.0.0.1",
      "reached 10.0.0.1",
      "refused",
      "refused",
      "",
    ]);
  },
);

sandboxTest("an agent waits for a host across a restart, and hears why another was declined", async () => {
  const { send, reaches, owner, intray, diary, process, restart } = await offlineTeam({ sandbox: "auto" });
  const [wanted, other] = [{ shell: fetch("packages.example.com") }, { shell: fetch("other.example.com") }];
  const task = await send(script([wanted], [wanted, other, other, finish("Too soon"), finish("Fetched")]));
  const dependent = await send(script([finish("Built on it")]), { depends_on: [task.task_id] });
  const first = await reaches(task, "awaiting_approval");
  await process.kill("SIGTERM");
  await intray.advance(3 * 86_400_000);
  await decide(owner, first, "approved");

  restart();
  await decide(owner, await reaches(first, "awaiting_approval"), "declined", "use the mirror");
  const done = await reaches(first, "completed");
  expect([done.result, approvalsAsked(done)]).toEqual(["Fetched", 2]);
  expect(diary("output").slice(-3)).toEqual(["reached 11.0.0.1\n", "refused\n", "refused\n"]);
  expect(diary("reply")[0]).toContain("use the mirror");
  expect((await reaches(dependent)).result).toBe("Built on it");
});

sandboxTest(
  "someone who does not own the worker is asked for neither a host nor a command outside",
  async () => {
    const { intray, worker } = await team();
    const requester = await intray.mailbox(await intray.person());
    await intray.pair(requester, worker);
    const configured = configureWorker(worker, { sandbox: "auto", allowedPeers: [requester.id] });
    (await spawnOffline({ intray, ...configured }))();
    const steps = [
      { shell: fetch("packages.example.com") },
      { call: ["run_outside", { command: "true" }] },
      finish("Could not"),
    ];
    expect(
      approvalsAsked(
        await reaches(requester, await sendTask({ requester, worker }, { request: script(steps) })),
      ),
    ).toBe(0);
    expect([configured.diary("output")[0], configured.diary("reply")[0]]).toEqual([
      "refused\n",
      expect.stringMatching(/only this worker's owner/),
    ]);
  },
);

sandboxTest("behind a proxy of the machine's own, an approval still opens no private address", async () => {
  const { send, reaches, owner } = await offlineTeam(
    { ...shell, sandbox: "auto" },
    { HTTPS_PROXY: "http://127.0.0.1:8080" },
  );
  let task = await send(
    fetch("packages.example.com", "--proxytunnel") + fetch("intranet.example.com", "--proxytunnel"),
  );
  for (const _ of [1, 2]) task = await decide(owner, await reaches(task, "awaiting_approval"), "approved");
  expect((await reaches(task)).result).toBe("reached 11.0.0.9\nrefused\n");
});
