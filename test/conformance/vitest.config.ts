import { defineConfig } from "vitest/config";

// The suite is downloaded on first use, so these tests have their own command.
export default defineConfig({
  test: { include: ["test/conformance/scenarios.ts"], testTimeout: 120_000, hookTimeout: 600_000 },
});
