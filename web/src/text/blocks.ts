export type LineKind = "plain" | "fence" | "command" | "added" | "removed" | "hunk";

export interface Line {
  kind: LineKind;
  /** With its line break. */
  text: string;
}

export interface Block {
  code: boolean;
  lines: Line[];
}

const diffStart = /^(diff --git |@@ -\d|--- .*\r?\n\+\+\+ )/;
const diffLine = /^([ +\-\\]|@@|diff |index |(new|deleted) file |(old|new) mode |rename |similarity )/;
const fenceLine = /^ {0,3}(```|~~~)/;

function splitLines(text: string): string[] {
  return text.split(/(?<=\n)/);
}

export function isDiff(text: string): boolean {
  return diffStart.test(text);
}

function kindInDiff(line: string): LineKind {
  if (/^(@@|diff |index |--- |\+\+\+ )/.test(line)) return "hunk";
  if (line.startsWith("+")) return "added";
  return line.startsWith("-") ? "removed" : "plain";
}

function kindInCode(line: string): LineKind {
  return line.startsWith("$ ") ? "command" : "plain";
}

export function codeLines(code: string, language?: string): Line[] {
  const kindOf = language === "diff" || language === "patch" || isDiff(code) ? kindInDiff : kindInCode;
  return splitLines(code).map((text) => ({ kind: kindOf(text), text }));
}

/** Tells commands, code and diffs from prose. Joined again, the lines are the text, character for character. */
export function toBlocks(text: string): Block[] {
  const blocks: Block[] = [];
  const lines = splitLines(text);
  let fenced = false;
  let inDiff = false;

  lines.forEach((line, index) => {
    const fence = fenceLine.test(line) && !(inDiff && line.startsWith(" "));
    if (fence) fenced = !fenced;
    if (fence) inDiff = fenced && /^\W+(diff|patch)\b/.test(line);
    else inDiff = isDiff(line + (lines[index + 1] ?? "")) || (inDiff && (fenced || diffLine.test(line)));

    const kind = fence ? "fence" : (inDiff ? kindInDiff : kindInCode)(line);
    const code = fenced || inDiff || kind !== "plain";
    if (blocks.at(-1)?.code !== code) blocks.push({ code, lines: [] });
    blocks.at(-1)?.lines.push({ kind, text: line });
  });
  return blocks;
}
