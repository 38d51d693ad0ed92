import type { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { limits } from "../../contract/limits.ts";

/** Few enough that several such texts fit in one note, even at three bytes a character. */
const tailCharacters = 1500;

export function tail(text: string, characters = tailCharacters): string {
  return text.length > characters ? `…${text.slice(-characters).replace(/^\p{Cs}/u, "")}` : text;
}

/** Drains the streams. The function gives the end of what they have said so far, without colours. */
export function keepTail(streams: Readable[], characters = tailCharacters): () => string {
  let text = "";
  for (const stream of streams) {
    stream.setEncoding("utf8").on("data", (chunk: string) => {
      text = tail(text + chunk, characters);
    });
  }
  return () => stripVTControlCharacters(text).trim();
}

export function paragraphs(...texts: (string | false | null | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}

/** Cuts a text to the size that the server takes for a note. */
export function asNote(text: string, bytes: number = limits.noteBytes): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes - 3));
  return `${text.slice(0, read)}…`;
}
