import * as fs from "node:fs";
import { dirname } from "node:path";
import { applyEdits, modify, type ParseError, parse as parseJsonc } from "jsonc-parser";
import { stringify } from "safe-stable-stringify";
import { parse as parseToml, stringify as toToml } from "smol-toml";
import { isObject, readText } from "../../contract/json.ts";

/** One entry of another program's settings. */
export interface Entry {
  file: string;
  path: string[];
  value: object;
}

interface Format {
  parse(text: string): unknown;
  /** Comments, order and layout stay as they were. */
  add(text: string, entry: Entry, eol: string): string;
}

const json: Format = {
  parse(text) {
    const errors: ParseError[] = [];
    const settings = parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors.length > 0) throw new Error("it is not valid JSON");
    return settings ?? {};
  },
  add(text, { path, value }, eol) {
    const indent = text.match(/^[ \t]+(?=")/m)?.[0] ?? "  ";
    const formattingOptions = { eol, insertSpaces: indent[0] === " ", tabSize: indent.length };
    // At the top, because a comment after the last entry would otherwise end up beside ours.
    return applyEdits(text, modify(text, path, value, { formattingOptions, getInsertionIndex: () => 0 }));
  },
};

const toml: Format = {
  parse: (text) => parseToml(text, { integersAsBigInt: "asNeeded" }),
  add(text, { path, value }, eol) {
    const table = `${toToml(withEntry({}, path, value)).trim()}\n`;
    return (
      text + (text === "" ? table : `${text.endsWith("\n") ? "" : "\n"}\n${table}`).replaceAll("\n", eol)
    );
  },
};

function formatOf({ file }: Entry): Format {
  return file.endsWith(".toml") ? toml : json;
}

function withEntry(settings: unknown, [name, ...rest]: string[], value: object): object {
  if (name === undefined) return value;
  const parent = isObject(settings) ? settings : {};
  return { ...parent, [name]: withEntry(parent[name], rest, value) };
}

function lookUp(settings: unknown, path: string[]): unknown {
  return path.reduce(
    (inner, name) => (isObject(inner) && Object.hasOwn(inner, name) ? inner[name] : undefined),
    settings,
  );
}

/** The entry as it would stand in a file of its own. */
export function entryText(entry: Entry): string {
  return formatOf(entry).add("", entry, "\n");
}

/** Adds the entry and nothing else, or throws the reason and leaves the file as it was. */
export function addEntry(entry: Entry): void {
  const { path, value } = entry;
  const format = formatOf(entry);
  const exists = fs.lstatSync(entry.file, { throwIfNoEntry: false }) !== undefined;
  const file = exists ? fs.realpathSync(entry.file) : entry.file;
  const bytes = exists ? fs.readFileSync(file) : Buffer.alloc(0);
  const text = readText(bytes, "it");
  const before = format.parse(text);

  const present = lookUp(before, path);
  if (stringify(present) === stringify(value)) return;
  if (present !== undefined)
    throw new Error(`it already has a server named ${path.at(-1)}. Choose a name with --as`);

  const byteOrderMark = bytes.subarray(0, bytes.length - Buffer.byteLength(text));
  const edited = format.add(text, entry, text.includes("\r\n") ? "\r\n" : "\n");
  const keepsBytes = Buffer.concat([byteOrderMark, Buffer.from(text)]).equals(bytes);
  if (!keepsBytes || stringify(format.parse(edited)) !== stringify(withEntry(before, path, value))) {
    throw new Error("the entry cannot be added without changing something else in it");
  }
  replace(file, Buffer.concat([byteOrderMark, Buffer.from(edited)]));
}

/** A crash or a full disk leaves the old file, never half of the new one. */
function replace(file: string, bytes: Uint8Array): void {
  const old = fs.statSync(file, { throwIfNoEntry: false });
  const partial = `${file}.${process.pid}.partial`;
  if (old && (old.mode & 0o200) === 0) throw new Error("it is read-only");
  fs.mkdirSync(dirname(file), { recursive: true });
  try {
    fs.writeFileSync(partial, bytes, { flag: "wx", mode: 0o600, flush: true });
    if (old) {
      fs.chownSync(partial, old.uid, old.gid);
      fs.chmodSync(partial, old.mode);
    }
    fs.renameSync(partial, file);
  } finally {
    fs.rmSync(partial, { force: true });
  }
}
