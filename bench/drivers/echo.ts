import { Connection } from "../support/connection.ts";
import { times } from "../support/numbers.ts";
import { type Driver, inFlight, request } from "./driver.ts";

export function open({ url }: { url: string }): Driver {
  const connections = times(inFlight, () => new Connection(url));
  const echo = (slot: number): Promise<string> =>
    (connections[slot] as Connection).request("POST", "/", "", { request });
  return {
    async work(slot) {
      for (let call = 0; call < 3; call++) await echo(slot);
    },
    async pickup() {
      const start = performance.now();
      await echo(0);
      return performance.now() - start;
    },
  };
}
