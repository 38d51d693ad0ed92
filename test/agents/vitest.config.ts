import { spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";
import { defineConfig } from "vitest/config";
import { installPackages, missingSandboxPackages } from "../support/system.ts";
import { inOwnNetwork } from "../worker/own-network.ts";
import { installAgents } from "./pinned.ts";

// Real agents must reach nothing but the scripted model. A process cannot leave its network, so this one
// installs them and then runs itself again, as an ordinary user, in a network namespace that has only loopback.
if (!process.env.INTRAY_TEST_OFFLINE) {
  if (process.platform !== "linux") throw new Error("These tests need Linux, for its network namespaces.");
  installPackages(missingSandboxPackages());
  installAgents();

  const [program, ...args] = inOwnNetwork(process.argv);
  const env = { ...process.env, INTRAY_TEST_OFFLINE: "1" };
  const { status, error } = spawnSync(program, args, { env, stdio: "inherit" });
  if (error) throw error;
  process.exit(status ?? 1);
}
if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("These tests must have only loopback.");

export default defineConfig({
  test: { include: ["test/agents/*.test.ts"], testTimeout: 180_000, hookTimeout: 60_000 },
});
