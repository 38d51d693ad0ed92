import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { loginFor } from "../../worker/agents/private-home.ts";
import { profiles } from "../../worker/agents/profiles.ts";
import { findExecutable } from "../../worker/agents/program.ts";
import type { Config } from "../../worker/config/config.ts";
import { createState } from "../../worker/state/state.ts";
import { searchPath } from "../../worker/system/environment.ts";
import { mistake } from "../terminal/failure.ts";
import { tell } from "../terminal/output.ts";

/** Each of these would send the new login to the user's own folder instead of the worker's. */
const homeVariables = /^(XDG_\w+_HOME|CODEX_HOME|CLAUDE_CONFIG_DIR|GEMINI_CLI_HOME)$/;

/** Runs the agent's own sign-in with a home folder of the worker's, so that the user's login is left alone. */
export function signIn(config: Config): void {
  const { label } = profiles[config.agent];
  const login = loginFor(config);
  if (!login) throw mistake(`This worker needs no login: ${label} has an API key, or uses its own settings.`);
  tell(
    `${label} has no API key here, so the worker needs a login of its own to your subscription. Commands ` +
      "in the sandbox can read that login. Sign in, and quit the agent if it stays open.",
  );
  const home = createState(config.stateDir).login;
  const inherited = Object.entries(process.env).filter(([name]) => !homeVariables.test(name));
  const env = { ...Object.fromEntries(inherited), HOME: home, PATH: searchPath() };
  const { status } = spawnSync(findExecutable(config), login.args, { cwd: home, env, stdio: [0, 2, 2] });
  if (status !== 0 || !existsSync(login.saved)) {
    throw mistake(
      `${label} did not save a login in ${login.saved}. Try again, or give the worker an API key.`,
    );
  }
}
