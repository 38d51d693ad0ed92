import type { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { MiB } from "../../contract/limits.ts";
import { tail } from "../system/text.ts";

const longestLine = 64 * MiB;

export interface OutputEvents {
  onMessage(): void;
  /** Gets the end of all that the agent has printed that is no part of the protocol. */
  onOtherText(text: string): void;
}

/** The protocol's lines in an agent's output, without the banners, prompts and terminal escapes around them. */
export async function* protocolLines(
  output: Readable,
  { onMessage, onOtherText }: OutputEvents,
): AsyncGenerator<Uint8Array> {
  let [pending, other] = ["", ""];
  const report = (text: string): void => onOtherText(tail(stripVTControlCharacters(text).trim()));
  for await (const chunk of output.setEncoding("utf8")) {
    const lines = (chunk as string).split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop() as string;
    if (pending.length > longestLine) throw new Error("The agent printed a line of more than 64 MiB.");
    for (const line of lines) {
      const start = line.includes('"jsonrpc"') ? line.search(/\{\s*"/) : -1;
      const before = start < 0 ? `${line}\n` : line.slice(0, start);
      other = tail(other + before);
      if (before) report(other);
      if (start < 0) continue;
      onMessage();
      yield Buffer.from(`${line.slice(start, line.lastIndexOf("}") + 1)}\n`);
    }
    // A prompt for input has no line break after it.
    if (pending && pending.length < 1000 && !pending.includes("{")) report(other + pending);
  }
}
