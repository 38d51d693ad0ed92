import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** Each project's folders and files under `test/`. Run one with `npx vitest run --project NAME`. */
const projects = {
  core: ["behaviour", "commits"],
  protocols: ["a2a", "deliveries", "mcp-tasks.test.ts"],
  "sign-in": ["sign-in"],
  operations: ["operations", "torture"],
  cli: ["cli", "docs", "main-job.test.ts"],
  web: ["web"],
  worker: ["worker"],
};

const patterns = (paths: string[]): string[] =>
  paths.map((path) => (path.endsWith(".ts") ? `test/${path}` : `test/${path}/**/*.test.ts`));

/** These need real coding agents, and have their own command. */
const apart = ["agents"];

/**
 * Loading the server takes each test file about two seconds, so a project's files share their modules. These
 * projects cannot: each of their files has a browser of its own, or replaces a module.
 */
const isolated = ["web", "sign-in", "other"];

const shared = { setupFiles: "test/support/remember-passwords.ts", testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    projects: [
      ...Object.entries(projects).map(([name, paths]) => ({ name, include: patterns(paths) })),
      // A test in a new folder must not be left out unnoticed.
      {
        name: "other",
        include: ["test/**/*.test.ts"],
        exclude: patterns([...apart, ...Object.values(projects).flat()]),
      },
    ].map((test) => ({ test: { ...test, ...shared, isolate: isolated.includes(test.name) } })),
    globalSetup: "test/support/global-setup.ts",
    // Much of a test's time goes on waiting for a database, a browser or another process.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
  },
});
