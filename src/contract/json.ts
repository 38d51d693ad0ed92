import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { IntrayError } from "./errors.ts";

const decoders: Record<string, InstanceType<typeof TextDecoder>> = {};

/** Decodes UTF-8, or UTF-16 with a byte-order mark. `source` names the input in errors. */
export function readText(bytes: Uint8Array, source: string): string {
  const encoding = getBOMEncoding(bytes) ?? "utf-8";
  decoders[encoding] ??= new TextDecoder(encoding, { fatal: true });
  try {
    return decoders[encoding].decode(bytes);
  } catch {
    throw new IntrayError("invalid_argument", `${source} is not UTF-8 text. Save it as UTF-8 and try again.`);
  }
}

/** The usual reasons that a typed or pasted file is not JSON, tested on what lies outside its strings. */
const mistakes: [RegExp, string][] = [
  [/^\s*$/, "it is empty"],
  [/\0/, "it seems to be UTF-16 without a byte-order mark. Save it as UTF-8"],
  [/```/, "it has a Markdown code fence. Remove the ``` lines"],
  [/[“”]/, 'it has curly quotes. Use straight ones (")'],
  [/\/\/|\/\*|#/, "it has a comment, which JSON does not allow. Remove it"],
  [/'/, 'it has single quotes. Use double ones (")'],
  [/,\s*[}\]]/, "it has a trailing comma. Remove the comma before the closing bracket"],
  [/\u00a0/, "it has non-breaking spaces. Replace them with ordinary ones"],
];

export function readJson(bytes: Uint8Array, source: string): unknown {
  const text = readText(bytes, source);
  try {
    return JSON.parse(text);
  } catch (error) {
    const structure = text.replace(/"(?:[^"\\\n]|\\.)*"?/g, '""');
    const mistake = mistakes.find(([pattern]) => pattern.test(structure))?.[1] ?? (error as Error).message;
    throw new IntrayError("invalid_argument", `${source} is not valid JSON: ${mistake}.`);
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function nestsDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(levels - 1, inner));
}
