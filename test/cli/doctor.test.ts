import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { scratchFolder, startIntray, team } from "../support/intray.ts";

/** The status, and for each subject whatever is not in order. */
async function doctor(args, options = {}) {
  const { status, stdout } = await runCli(["doctor", ...args], options);
  const troubles = JSON.parse(stdout).checks.map(({ findings }) =>
    findings.flatMap(({ level, message }) => (level === "ok" ? [] : `${level}: ${message}`)).join("\n"),
  );
  return [status, ...troubles];
}

const like = (pattern) => expect.stringMatching(pattern);

test("it finds what is set up, and has no complaint when all is well", async () => {
  const { intray, worker } = await team();
  const env = { INTRAY_DATA: intray.options.data, INTRAY_MAILBOX_CONFIG: worker.configFile };
  expect(await doctor([], { env })).toEqual([0, "", ""]);
});

test("it says what is wrong with credentials and workers", async () => {
  const { intray, owner, requester } = await team();
  const loner = await intray.mailbox(owner, "loner");
  chmodSync(loner.configFile, 0o644);
  const [wrong, worker] = [join(intray.folder, "wrong.json"), join(intray.folder, "worker.json")];
  writeFileSync(wrong, JSON.stringify({ url: intray.url, token: "x".repeat(43) }), { mode: 0o600 });
  const settings = {
    agent: "command",
    executable: "./absent",
    workspace: scratchFolder(),
    allowedPeers: [requester.id],
  };
  writeFileSync(worker, JSON.stringify({ ...settings, mailboxConfig: loner.configFile }));

  expect(await doctor([loner.configFile])).toEqual([0, like(/^warning: .*chmod 600.*\nwarning: .*no peers/)]);
  expect(await doctor([wrong, "absent.json", "--config", worker])).toEqual([
    1,
    like(/^problem: .*token/),
    like(/^problem: absent.json does not exist/),
    like(/problem: .*absent[\s\S]*not paired/),
  ]);
});

test("it says what is wrong with a server and its data, and makes nothing", async () => {
  const intray = await startIntray();
  const { data } = intray.options;
  expect(await doctor([intray.url])).toEqual([0, like(/no account yet/)]);
  await intray.stop();
  expect(await doctor([data])).toEqual([1, like(/^problem: Cannot reach Intray/)]);

  rmSync(join(data, "intray.key"));
  const absent = join(intray.folder, "absent");
  expect(await doctor(["--data", absent, data])).toEqual([1, like(/no Intray data/), like(/key is missing/)]);
  expect([existsSync(absent), existsSync(join(data, "intray.key"))]).toEqual([false, false]);
});
