import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Those need real coding agents, and have their own command.
    exclude: ["test/agents/**"],
    globalSetup: "test/support/global-setup.ts",
    // Much of a test's time goes on waiting for a database, a browser or another process.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
