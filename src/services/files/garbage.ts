import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MiB } from "../../contract/limits.ts";

let collect: ((options: { type: "minor" }) => void) | undefined;
let uncollected = 0;

/**
 * Passes a file's bytes on, and frees the buffers behind them. Those are large but few, so V8 would let
 * about 100 MB pile up before it looked. Collecting only young objects takes under a millisecond.
 */
export async function* leavingNoGarbage(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const piece of bytes) {
    yield piece;
    uncollected += piece.length;
    if (uncollected < 2 * MiB) continue;
    uncollected = 0;
    if (!collect) setFlagsFromString("--expose-gc");
    collect ??= runInNewContext("gc");
    collect?.({ type: "minor" });
  }
}
