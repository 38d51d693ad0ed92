import type { ReactNode } from "react";

/**
 * Characters that take no ink, pass for a space or reorder their neighbours. Line breaks, tabs, spaces and
 * the joiners inside an emoji are what they seem, and are left alone.
 */
const hidden =
  /((?![\n\t ]|\r\n|(?<=\p{ExtPict})\uFE0F|(?<=\p{ExtPict}[\uFE0F\p{EMod}]?)\u200D\p{ExtPict})[\p{C}\p{Z}\p{DI}\u2800\uFFFC])/u;

export function countHidden(text: string): number {
  return (text.split(hidden).length - 1) / 2;
}

function codeOf(character: string): string {
  return `U+${(character.codePointAt(0) as number).toString(16).toUpperCase().padStart(4, "0")}`;
}

/** The text with each hidden character replaced by its code. */
export function reveal(text: string): ReactNode[] {
  return text.split(hidden).map((piece, index) =>
    index % 2 === 0 ? (
      piece
    ) : (
      <mark key={index} className="hidden-character" title="A character that would not otherwise show">
        {codeOf(piece)}
      </mark>
    ),
  );
}

/** Someone else's words within a line of ours, whose direction they cannot change. */
export function Plain({ text }: { text: string }): ReactNode {
  return <bdi>{reveal(text)}</bdi>;
}
