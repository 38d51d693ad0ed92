// The process that makes the load. It runs one driver, and measures when it is told to.
import { setTimeout as sleep } from "node:timers/promises";
import { times } from "../support/numbers.ts";
import { type Driver, inFlight } from "./driver.ts";

const { name, ...settings } = JSON.parse(process.argv[2] as string);
const driver: Driver = await (await import(`./${name}.ts`)).open(settings);

const measures = {
  async throughput(seconds: number) {
    const start = performance.now();
    let done = 0;
    await Promise.all(
      times(inFlight, async (slot) => {
        for (; performance.now() - start < seconds * 1000; done++) await driver.work(slot);
      }),
    );
    return { done, seconds: (performance.now() - start) / 1000 };
  },
  async pickup(samples: number) {
    const delays = [];
    while (delays.length < samples) {
      await sleep(3);
      delays.push(await driver.pickup?.());
    }
    return delays;
  },
  count: async () => (await driver.count?.()) ?? null,
};

export type Measures = typeof measures;

process.on("message", async ([measure, size]: [keyof Measures, number]) => {
  process.send?.({ value: await measures[measure](size) });
});
process.on("disconnect", () => process.exit());
console.log("ready");
