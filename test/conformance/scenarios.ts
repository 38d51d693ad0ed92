import { beforeAll, expect, test } from "vitest";
import { team } from "../support/intray.ts";
import { installSuite, proxyWithToken, runScenario } from "./suite.ts";

/** These checks call tools that only the suite's own example server has. */
const needFixtures = [
  "sep-2575-server-rejects-undeclared-capability",
  "sep-2575-missing-capability-http-400",
  "sep-2575-http-server-no-independent-requests-on-stream",
  "sep-2575-server-no-log-without-loglevel",
];

/** Intray offers neither prompts nor resources. */
const needOtherFeatures = [
  "sep-2549-prompts-list-caching-hints",
  "sep-2549-resources-list-caching-hints",
  "sep-2549-resources-templates-list-caching-hints",
];

beforeAll(installSuite);

// The counts keep a scenario from passing by checking nothing.
test.each([
  ["2025-11-25", "server-initialize", 2, []],
  ["2025-11-25", "ping", 2, []],
  ["2025-11-25", "tools-list", 3, []],
  ["2025-11-25", "dns-rebinding-protection", 2, []],
  ["2026-07-28", "tools-list", 4, []],
  ["2026-07-28", "http-header-validation", 14, []],
  ["2026-07-28", "dns-rebinding-protection", 2, []],
  ["2026-07-28", "server-sse-multiple-streams", 1, []],
  ["2026-07-28", "server-stateless", 24, needFixtures],
  ["2026-07-28", "caching", 4, needOtherFeatures],
])("%s %s passes %i checks", async (version, scenario, passes, doNotApply) => {
  const { intray, worker } = await team();
  const checks = await runScenario(
    await proxyWithToken(`${intray.url}/mcp`, worker.token),
    version,
    scenario,
  );
  const having = (...statuses) =>
    checks.filter(({ status }) => statuses.includes(status)).map(({ id }) => id);
  expect(having("FAILURE", "WARNING")).toEqual(doNotApply);
  expect(having("SUCCESS")).toHaveLength(passes);
});
