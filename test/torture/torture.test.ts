import { expect, test } from "vitest";
import "../support/cli.ts";
import { engines } from "../support/intray.ts";
import { torture } from "./torture.ts";

test.concurrent.for(engines)(
  "nothing is lost or done twice when %s is struck",
  { timeout: 300_000 },
  async (engine) => {
    const { faults, writes, tally } = await torture({ engine, strikes: 3, seed: "short" });
    expect(faults).toEqual([]);
    expect(writes.length).toBeGreaterThan(60);
    expect(tally["servers killed"]).toBeGreaterThan(0);
    if (engine === "postgres") expect(tally["PostgreSQL crashes"]).toBeGreaterThan(0);
  },
);
