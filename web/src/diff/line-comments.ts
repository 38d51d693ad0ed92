/** A person's comment on one line of a proposal's diff. */
export interface LineComment {
  /** The index of the file in the diff, and of the line in that file's part of it. */
  at: [file: number, line: number];
  path: string;
  number: number;
  /** A removed line has its number in the old file. */
  removed: boolean;
  quote: string;
  text: string;
}

export function isAt({ at }: LineComment, [file, line]: LineComment["at"]): boolean {
  return at[0] === file && at[1] === line;
}

export function isWritten({ text }: LineComment): boolean {
  return text.trim() !== "";
}

/** A path or a quoted line is the agent's text. With a line break in it, it could pass for the person's own words. */
function onOneLine(text: string): string {
  return text.replace(/[\n\v\f\r\u0085\u2028\u2029]/g, " ").trimEnd();
}

/** The note followed by the comments in the diff's order, as plain text that an agent can act on. */
export function withLineComments(note: string, comments: LineComment[]): string {
  const paragraphs = comments
    .filter(isWritten)
    .sort(({ at: one }, { at: other }) => one[0] - other[0] || one[1] - other[1])
    .map(({ path, number, removed, quote, text }) => {
      const side = removed ? " (a removed line, numbered as in the old file)" : "";
      return `${onOneLine(path)}:${number}${side}\n> ${onOneLine(quote)}\n${text.trim()}`;
    });
  if (paragraphs.length === 0) return note;
  return [note.trim(), "Comments on lines of the diff:", ...paragraphs].filter(Boolean).join("\n\n");
}
