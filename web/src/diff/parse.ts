import { parsePatch, type StructuredPatch } from "diff";
import { countHidden } from "../text/plain.tsx";

export interface DiffLine {
  /** A remark is a line such as "No newline at end of file". A raw line is one that was not understood. */
  kind: "added" | "removed" | "context" | "hunk" | "remark" | "raw";
  /** As it is in the diff, with its sign. */
  text: string;
  /** Its place in the old file if it was removed, and otherwise in the new. */
  number?: number;
}

export interface DiffFile {
  path: string;
  /** The path before a rename or a copy. */
  oldPath?: string;
  /** What happened to the file besides changes to its lines. */
  remarks: string[];
  lines: DiffLine[];
  added: number;
  removed: number;
  binary: boolean;
  hiddenCharacters: number;
}

/** The parser trims the names in the last two of these, so a name that ends in white space does not match. */
const headerLine =
  /^(diff --git .+|index \S+( \d+)?|(old|new|new file|deleted file) mode \d+|(dis)?similarity index \d+%|(rename|copy) (from|to) .+|Binary files .+ differ|(---|\+\+\+) .*\S\t?)$/;
const binaryStart = "GIT binary patch";
const binaryLine = /^((literal|delta) \d+|[A-Za-z][!-~]+|)$/;

const modes: Record<string, string> = {
  "100644": "plain file",
  "100755": "executable",
  "120000": "symbolic link",
  "160000": "submodule",
};

/** Splits the output of `git diff` into files. A part that is not understood in full keeps all its lines, raw. */
export function parseDiff(diff: string): DiffFile[] {
  // Inside a hunk every line begins with a sign, so a file's content cannot pass for the start of another file.
  return diff.split(/(?<=\n)(?=diff --git )/).map((part) => {
    const lines = part.replace(/\n$/, "").split("\n");
    const file = parseFile(part, lines) ?? rawFile(lines);
    const count = (kind: DiffLine["kind"]): number => file.lines.filter((line) => line.kind === kind).length;
    // Git writes unusual characters in a name as escapes, so they show only in the parsed name.
    const shown = [file.path, file.oldPath, ...file.lines.map(({ text }) => text), ""].join("\n");
    return {
      ...file,
      added: count("added"),
      removed: count("removed"),
      hiddenCharacters: countHidden(shown),
    };
  });
}

type ParsedFile = Omit<DiffFile, "added" | "removed" | "hiddenCharacters">;

function rawFile(lines: string[]): ParsedFile {
  return {
    path: "Unrecognised part of the diff",
    remarks: ["shown as it is"],
    lines: lines.map((text) => ({ kind: "raw", text })),
    binary: false,
  };
}

function parseOne(part: string): StructuredPatch | undefined {
  try {
    const [patch, another] = parsePatch(part);
    return another ? undefined : patch;
  } catch {
    return undefined;
  }
}

/** The parser skips what it does not know, so this accounts for every line, and gives undefined if one is left. */
function parseFile(part: string, source: string[]): ParsedFile | undefined {
  const patch = parseOne(part);
  if (!patch?.oldFileName || !patch.newFileName) return undefined;
  const headerEnd = source.findIndex((line) => !headerLine.test(line));
  const header = headerEnd < 0 ? source : source.slice(0, headerEnd);
  const body = source.slice(header.length);

  const encoded = body[0] === binaryStart && body.slice(1).every((line) => binaryLine.test(line));
  const lines = encoded ? [] : numberLines(patch, body);
  if (!lines) return undefined;

  const oldPath = patch.oldFileName.replace(/^a\//, "");
  const newPath = patch.newFileName.replace(/^b\//, "");
  const binary = encoded || patch.isBinary === true;
  const remarks = describe(patch, header);
  if (binary) remarks.push("binary, content not shown");
  if (lines.some(({ text }) => text.endsWith("\r"))) remarks.push("has CRLF line endings");
  return {
    path: newPath === "/dev/null" ? oldPath : newPath,
    oldPath: oldPath === newPath || [oldPath, newPath].includes("/dev/null") ? undefined : oldPath,
    remarks,
    lines,
    binary,
  };
}

/** Undefined unless the hunks are the whole of `body`. */
function numberLines({ hunks }: StructuredPatch, body: string[]): DiffLine[] | undefined {
  const lines: DiffLine[] = [];
  for (const hunk of hunks) {
    let { oldStart: oldNumber, newStart: newNumber } = hunk;
    const heading = body[lines.length];
    if (!heading?.startsWith("@@ ") || Number.isNaN(oldNumber + newNumber)) return undefined;
    lines.push({ kind: "hunk", text: heading });
    for (const text of hunk.lines) {
      if (text.startsWith("\\")) lines.push({ kind: "remark", text });
      else if (text.startsWith("+")) lines.push({ kind: "added", text, number: newNumber++ });
      else if (text.startsWith("-")) lines.push({ kind: "removed", text, number: oldNumber++ });
      else {
        lines.push({ kind: "context", text, number: newNumber++ });
        oldNumber++;
      }
    }
  }
  return lines.length === body.length ? lines : undefined;
}

function describe(patch: StructuredPatch, header: string[]): string[] {
  const { isCreate, isDelete, isRename, isCopy, oldMode, newMode } = patch;
  const nameOf = (mode: string): string => modes[mode] ?? `mode ${mode}`;
  const remarks = [isCreate && "new", isDelete && "deleted", isRename && "renamed", isCopy && "copied"];
  // A mode that did not change is only on the index line, which the parser does not read.
  const mode = newMode ?? oldMode ?? header.find((line) => line.startsWith("index "))?.split(" ")[2];
  if (oldMode && newMode) remarks.push(`${nameOf(oldMode)} → ${nameOf(newMode)}`);
  else if (mode && mode !== "100644") remarks.push(nameOf(mode));
  return remarks.filter((remark) => typeof remark === "string");
}
