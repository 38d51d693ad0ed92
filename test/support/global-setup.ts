import { startPostgres } from "./postgres.ts";
import {
  findChromium,
  findPgBouncer,
  findPostgres,
  installPackages,
  missingSandboxPackages,
} from "./system.ts";

const needs = [
  { debianPackage: "chromium", find: findChromium, tests: "the browser tests (or set INTRAY_TEST_CHROMIUM)" },
  { debianPackage: "postgresql", find: findPostgres, tests: "every test on PostgreSQL" },
  { debianPackage: "pgbouncer", find: findPgBouncer, tests: "the test of a connection pooler" },
];

export default async function setUp({ provide }) {
  const missing = () => needs.filter(({ find }) => !find());
  installPackages([...missing().map(({ debianPackage }) => debianPackage), ...missingSandboxPackages()]);
  const skipped = [
    ...missing().map(({ debianPackage, tests }) => `Skipped, until you install ${debianPackage}: ${tests}.`),
    ...missingSandboxPackages().map(
      (name) => `Skipped, until you install ${name}: the tests of the worker's sandbox.`,
    ),
  ];
  if (skipped.length > 0 && process.env.CI) throw new Error(skipped.join("\n"));

  // These tests never crash PostgreSQL, so it need not sync. Those that do start their own.
  const postgres =
    findPostgres() && !process.env.INTRAY_TEST_SQLITE_ONLY
      ? await startPostgres({ fsync: "off" })
      : undefined;
  provide("postgres", postgres?.url);
  return async () => {
    await postgres?.remove();
    for (const line of skipped) console.warn(line);
  };
}
