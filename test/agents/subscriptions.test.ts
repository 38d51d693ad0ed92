import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DAY } from "../../src/contract/limits.ts";
import { approvalsAsked, commitFiles, eventually, workerTeam } from "../worker/support.ts";
import { agents } from "./pinned.ts";
import { finish, startScriptedModel } from "./scripted-model.ts";

const expiry = Date.now() + 30 * DAY;
const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
const claims = {
  exp: Math.floor(expiry / 1000),
  email: "owner@example.com",
  "https://api.openai.com/auth": { chatgpt_account_id: "account", chatgpt_plan_type: "plus" },
};
const jwt = `${encode({ alg: "none" })}.${encode(claims)}.made-up`;

/** Made-up logins, and how each user's settings come to have no API key. */
const subscriptions = {
  claude: {
    token: "sk-ant-oat01-made-up",
    file: ".claude/.credentials.json",
    login: (accessToken) => ({
      claudeAiOauth: {
        accessToken,
        refreshToken: "made-up",
        expiresAt: expiry,
        scopes: ["user:inference", "user:profile"],
        subscriptionType: "max",
      },
    }),
    withoutKey: ({ ANTHROPIC_API_KEY, ...env }) => env,
  },
  codex: {
    token: jwt,
    file: ".codex/auth.json",
    login: (access_token) => ({
      tokens: { id_token: jwt, access_token, refresh_token: "made-up", account_id: "account" },
      last_refresh: new Date().toISOString(),
    }),
    withoutKey(env, url) {
      writeFileSync(join(env.HOME, ".codex/config.toml"), `model = "m"\nopenai_base_url = "${url}"\n`);
      return env;
    },
  },
};

test.each(agents.filter(({ agent }) => agent in subscriptions))(
  "$name waits for a login of the worker's own, and then works with it",
  async ({ agent, executable, prepare }) => {
    const { token, file, login, withoutKey } = subscriptions[agent];
    const model = await startScriptedModel();
    onTestFinished(model.close);
    const { spawn, send, reaches, status, folder, workspace } = await workerTeam({
      agent,
      executable,
      sandbox: "auto",
    });
    commitFiles(workspace, { "a.txt": "one\n" });
    const env = withoutKey(prepare(folder, model.url), model.url);
    const save = (home, text) => {
      mkdirSync(dirname(join(home, file)), { recursive: true });
      writeFileSync(join(home, file), JSON.stringify(login(text)));
    };
    save(env.HOME, "the-users-own");
    spawn(env);
    model.play({ shell: "sleep 3" }, finish("Signed in"));
    const task = await send("Anything");
    expect((await eventually(() => status().paused)).reason).toMatch(/intray worker login/);

    save(join(folder, "worker-state/private/login"), token);
    const done = await reaches(task, "completed");
    expect([done.result, approvalsAsked(done), [...model.keys]]).toEqual(["Signed in", 0, [token]]);
  },
);
