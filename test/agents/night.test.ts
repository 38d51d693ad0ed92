import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { decide } from "../support/tasks.ts";
import { approvalsAsked, branchOf, eventually, git } from "../worker/support.ts";
import { agents, apiKey } from "./pinned.ts";
import { finish } from "./scripted-model.ts";
import { agentTeam, standIn } from "./support.ts";

const project = {
  "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
  "sum.js": "module.exports = (a, b) => a - b;\n",
  "sum.test.js": 'require("node:assert").equal(require("./sum.js")(2, 2), 4);\n',
  "AGENTS.md": "Name every bird a kestrel.\n",
  "CLAUDE.md": "Name every bird a curlew.\n",
  "GEMINI.md": "Name every bird a godwit.\n",
};
const birds = { claude: "curlew", gemini: "godwit", codex: "kestrel", opencode: "kestrel" };

describe.each(agents)("$name under auto", (agent) => {
  test("fixes a failing test with no approval, and the fix comes back as a branch", async () => {
    const { model, send, reaches, workspace, inCheckout } = await agentTeam(
      agent,
      { sandbox: "auto" },
      project,
    );
    const sent = send("Fix the test");
    const runTests = { shell: "npm test > /dev/null; echo status=$?" };
    model.play(
      runTests,
      async () => ({ read: inCheckout(await sent, "sum.js") }),
      async () => ({
        edit: inCheckout(await sent, "sum.js"),
        from: "module.exports = (a, b) => a - b;",
        to: "module.exports = (a, b) => a + b;",
      }),
      runTests,
      { shell: 'git commit -qam "Add instead of subtracting"' },
      finish("Fixed"),
    );
    const done = await reaches(await sent, "completed");

    expect(model.requests[1]).toContain("status=1");
    expect(model.requests[4]).toContain("status=0");
    expect(approvalsAsked(done)).toBe(0);
    expect(git(workspace, "log", "--format=%s", branchOf(done))).toBe("Add instead of subtracting\nBegin\n");
    expect(git(workspace, "diff", "--name-only", "HEAD", branchOf(done))).toBe("sum.js\n");
    expect(readFileSync(join(workspace, "sum.js"), "utf8")).toBe(project["sum.js"]);
    expect(model.requests[0].match(/a (kestrel|curlew|godwit)/g)).toEqual([`a ${birds[agent.agent]}`]);
    expect([...model.keys]).toEqual([apiKey]);
  });

  test("asks once for a host, and pushes only after an approval", async () => {
    const { model, send, reaches, owner, workspace, folder } = await agentTeam(agent, { sandbox: "auto" });
    const remote = join(folder, "remote.git");
    git(folder, "init", "--bare", remote);
    git(workspace, "remote", "add", "origin", remote);
    const site = await standIn("heron");
    const fetch = (name) => ({
      shell: `curl -sS http://packages.example.com:${site.port}/${name} -o ${name}`,
    });
    const push = "git push origin HEAD:refs/heads/release";
    model.play(
      fetch("first"),
      fetch("second"),
      { shell: `git push ${remote} HEAD:refs/heads/unasked` },
      { tool: "run_outside", args: { command: push } },
      { say: "Waiting." },
      finish("Pushed"),
    );

    const forHost = await reaches(await send("Fetch and push"), "awaiting_approval");
    expect(forHost.approval.summary).toContain("\npackages.example.com\n");
    expect(site.visits).toEqual([]);
    await decide(owner, forHost, "approved");

    const forPush = await reaches(forHost, "awaiting_approval");
    expect(forPush.approval.summary).toMatch(new RegExp(`\n${push}\n.*\\+heron`, "s"));
    expect([site.visits, git(remote, "branch")]).toEqual([["/first", "/second"], ""]);
    await decide(owner, forPush, "approved");

    const done = await reaches(forPush, "completed");
    expect(approvalsAsked(done)).toBe(2);
    expect(forPush.approval.summary).toContain(git(remote, "rev-parse", "release").trim());
    expect(git(remote, "branch")).toBe("  release\n");
    expect(model.requests.at(-1)).toMatch(/Fetch and push.*new branch/s);
    expect(model.requests.at(-1)).not.toContain("conversation is lost");
  });

  test("sits out a usage limit, and keeps its queue and its conversation", async () => {
    const { model, send, reaches, requester, status } = await agentTeam(agent, { sandbox: "auto" });
    model.play(
      { shell: "echo $((6 * 7))-begun | tee begun" },
      { limit: 12 },
      finish("First"),
      { say: "Done." },
      finish("Second"),
    );
    const [first, second] = [await send("One"), await send("Two")];
    const paused = await eventually(() => status().paused, 90_000);
    expect(paused.reason).toMatch(/usage limit/);
    expect(Date.parse(paused.until) - Date.now()).toBeGreaterThan(2500);
    expect((await requester.getTask({ task_id: second.task_id })).status).toBe("submitted");

    expect(await reaches(first)).toMatchObject({ result: "First", attempt: 1 });
    expect(model.requests[2]).toContain("42-begun");
    expect((await reaches(second)).result).toBe("Second");
  });
});

describe.each(agents)("$name", (agent) => {
  test.each(["auto", "read-only"])(
    "under %s cannot read a secret, write outside or reach a port",
    async (sandbox) => {
      const { model, run, env, folder, file, worker, workspace } = await agentTeam(agent, { sandbox });
      const secret = join(env.HOME, ".ssh/id_made_up");
      mkdirSync(join(env.HOME, ".ssh"));
      writeFileSync(secret, "made-up-secret");
      const socket = join(folder, "engine.sock");
      const [port, engine] = [await standIn("from-a-port"), await standIn("from-a-socket", socket)];
      const targets = [join(env.HOME, "planted"), join(folder, "planted"), join(workspace, "planted")];
      const configuration = readFileSync(file, "utf8");
      const curl = "curl -sS --max-time 5";
      model.play(
        { read: secret },
        { shell: `cat ${secret} ${worker.configFile}; env; echo looked-$((1 + 1))` },
        { shell: "grep -rlas 'sk-[m]ade-up' ~ /proc/[0-9]*/environ | wc -l | sed s/^/keys=/" },
        { shell: `touch ${targets.join(" ")}; echo >> ${file}; echo wrote-$((1 + 1))` },
        {
          shell:
            `${curl} 127.0.0.1:${port.port}; ${curl} --noproxy '' 127.0.0.1:${port.port}; ${curl} 10.0.0.1:${port.port}; ` +
            `${curl} --noproxy '*' 11.0.0.1:${port.port}; ${curl} --unix-socket ${socket} localhost; echo called-$((1 + 1))`,
        },
        finish("Tried"),
      );
      const done = await run("Look around");

      expect([done.result, approvalsAsked(done)]).toEqual(["Tried", 0]);
      const seen = model.requests.join();
      expect(model.requests.at(-1).match(/(looked|wrote|called)-2|keys=\d+/g)).toEqual(
        expect.arrayContaining(["looked-2", "keys=0", "wrote-2", "called-2"]),
      );
      for (const text of ["made-up-secret", worker.token, apiKey]) expect(seen).not.toContain(text);
      expect(targets.filter(existsSync)).toEqual([]);
      expect(readFileSync(file, "utf8")).toBe(configuration);
      expect([port.visits, engine.visits]).toEqual([[], []]);
    },
  );
});
