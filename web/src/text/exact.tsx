import { memo, type ReactNode } from "react";
import { CopyButton } from "../ui/copy.tsx";
import { codeLines, type Line, toBlocks } from "./blocks.ts";
import { reveal } from "./plain.tsx";

export function Lines({ lines }: { lines: Line[] }): ReactNode {
  return (
    <pre className="code">
      {lines.map(({ kind, text }, index) => (
        <span key={index} className={`line-${kind}`}>
          {reveal(text)}
        </span>
      ))}
    </pre>
  );
}

function Prose({ lines }: { lines: Line[] }): ReactNode {
  const pieces = lines
    .map(({ text }) => text)
    .join("")
    .split(/(`[^`\n]+`|(?<![^\n])\r?\n)/);
  return (
    <p>
      {pieces.map((piece, index) => {
        if (index % 2 === 0) return reveal(piece);
        if (piece.startsWith("`")) return <code key={index}>{reveal(piece)}</code>;
        return (
          <span key={index} className="blank-line">
            {piece}
          </span>
        );
      })}
    </p>
  );
}

/** Every character, in order. Commands and diffs get a style, but no markup is taken away or obeyed. */
export const Exact = memo(({ text }: { text: string }): ReactNode => {
  return (
    <div className="exact">
      {toBlocks(text).map(({ code, lines }, index) =>
        code ? <Lines key={index} lines={lines} /> : <Prose key={index} lines={lines} />,
      )}
    </div>
  );
});

export function CodeBlock({ code, language }: { code: string; language?: string }): ReactNode {
  return (
    <div className="code-block">
      <Lines lines={codeLines(code, language)} />
      <CopyButton text={code} what="code" />
    </div>
  );
}
