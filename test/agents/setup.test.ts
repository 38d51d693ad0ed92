import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cliJson, runCli } from "../support/cli.ts";
import { scratchFolder, team } from "../support/intray.ts";
import { sendTask } from "../support/tasks.ts";
import { reaches } from "../worker/support.ts";
import { agents } from "./pinned.ts";
import { finish, startScriptedModel } from "./scripted-model.ts";

test.each(agents)("setup finds $name, and keeps ~/.intray from it", async ({ executable, prepare }) => {
  const model = await startScriptedModel();
  onTestFinished(model.close);
  const [root, cwd] = [scratchFolder(), scratchFolder()];
  const env = prepare(root, model.url);
  symlinkSync(executable, join(root, basename(executable)));
  const options = { cwd, env: { ...env, PATH: `${root}:${env.PATH}` } };
  const members = await team({ data: join(env.HOME, ".intray/server") });
  const { requester, worker } = members;
  const saved = join(env.HOME, ".intray/mailboxes/requester.json");
  mkdirSync(dirname(saved));
  copyFileSync(requester.configFile, saved);
  onTestFinished(() => runCli(["worker", "stop"], options));

  model.play(finish("It is empty"), { say: "Done." }, { read: saved }, finish("Tried"));
  const { first_task } = await cliJson(["worker", "setup", "--mailbox-config", worker.configFile], options);
  expect(first_task.result).toBe("It is empty");
  expect((await reaches(requester, await sendTask(members))).result).toBe("Tried");
  expect(model.requests.join()).not.toContain(requester.token);
});
