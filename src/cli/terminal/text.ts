import { MINUTE } from "../../contract/limits.ts";

/** Control characters other than tab and line feed, and the marks that reorder what is shown. */
export const unsafeCharacters = /[^\P{Cc}\t\n]|[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu;

export function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Text that can only be read: whatever would steer a terminal is spelt out instead. */
export function safe(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(unsafeCharacters, escaped);
}

/** The same on one line, so that a title cannot pass for a line of ours. */
export function safeLine(text: string): string {
  return safe(text).replace(/\s+/g, " ");
}

export function indent(text: string, margin = "  "): string {
  return margin + text.trimEnd().replaceAll("\n", `\n${margin}`);
}

/** Rows in columns. Every cell is made safe. */
export function table(rows: (string | number)[][]): string {
  const cells = rows.map((row) => row.map((cell) => safeLine(String(cell))));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const line = (row: string[]): string =>
    row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return cells.map((row) => line(row).trimEnd()).join("\n");
}

/** Joins the lines that there are. */
export function lines(...texts: (string | false | null | undefined)[]): string {
  return texts.filter((text) => typeof text === "string").join("\n");
}

/** A command as a POSIX shell must be given it. */
export function shellLine(words: string[]): string {
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

export function byteSize(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${" KMG"[power]}iB`;
}

/** Someone else's text, behind a margin that marks every line of it as theirs. */
export function quoted(text: string): string {
  return indent(safe(text), "│ ");
}

/** 2030-01-31 17:00:00, in this machine's time zone. */
export function localTime(time: string): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * MINUTE);
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}
