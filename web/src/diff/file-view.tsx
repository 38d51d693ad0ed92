import { ChevronRight, X } from "lucide-react";
import { type CSSProperties, memo, type ReactNode, useState } from "react";
import { useLineComments } from "../task/reply.tsx";
import { Plain, reveal } from "../text/plain.tsx";
import { Button } from "../ui/button.tsx";
import { TextArea } from "../ui/fields.tsx";
import { clip, formatCount, plural } from "../ui/format.ts";
import { isAt, type LineComment } from "./line-comments.ts";
import type { DiffFile, DiffLine } from "./parse.ts";

export const linesAtOnce = 400;

/** A minified file can be one line of a million characters. */
const charactersAtOnce = 1000;
const longestQuote = 200;

export function Counts({ added, removed }: Pick<DiffFile, "added" | "removed">): ReactNode {
  return (
    <span className="diff-counts">
      {added > 0 && <span className="tone-good">+{formatCount(added)}</span>}{" "}
      {removed > 0 && <span className="tone-bad">−{formatCount(removed)}</span>}
    </span>
  );
}

/** `also` is one more remark, to follow the file's own. */
export function FileName({ file, also }: { file: DiffFile; also?: string | false }): ReactNode {
  const { path, oldPath, hiddenCharacters } = file;
  const hidden = hiddenCharacters > 0 && plural(hiddenCharacters, "hidden character");
  const remarks = [...file.remarks, hidden, also].filter(Boolean);
  return (
    <span className="diff-name">
      <span>
        {oldPath && (
          <>
            <Plain text={oldPath} /> →{" "}
          </>
        )}
        <Plain text={path} />
      </span>
      {remarks.length > 0 && <small>{remarks.join(" · ")}</small>}
    </span>
  );
}

interface FileViewProps {
  id: string;
  file: DiffFile;
  index: number;
  /** How many of its lines to show. With none, it is folded. */
  shown: number;
  /** The indexes of the lines with comments, joined by commas, so that typing a comment redraws no file. */
  commented: string;
  onShow: (file: number, count: number) => void;
  onComment?: (comment: LineComment) => void;
}

export const FileView = memo(({ id, file, index, shown, commented, onShow, onComment }: FileViewProps) => {
  const { lines } = file;
  const open = shown > 0;
  const left = lines.length - shown;
  const withComments = new Set(commented.split(","));
  const digits = String(lines.findLast(({ number }) => number)?.number ?? 0).length;

  return (
    <div id={id} className="diff-file" style={{ "--digits": digits } as CSSProperties}>
      {lines.length === 0 ? (
        <div className="diff-head">
          <FileName file={file} />
        </div>
      ) : (
        <button
          type="button"
          className="diff-head"
          aria-expanded={open}
          onClick={() => onShow(index, open ? 0 : linesAtOnce)}
        >
          <FileName file={file} also={!open && `${plural(lines.length, "line")} folded`} />
          <Counts {...file} />
          <ChevronRight className="fold-mark" />
        </button>
      )}
      {lines.slice(0, shown).map((line, lineIndex) => (
        <Line
          key={lineIndex}
          file={file}
          line={line}
          fileIndex={index}
          lineIndex={lineIndex}
          commented={withComments.has(String(lineIndex))}
          onComment={onComment}
        />
      ))}
      {open && left > 0 && (
        <Button kind="quiet" onClick={() => onShow(index, shown + linesAtOnce)}>
          Show more lines ({formatCount(left)} left)
        </Button>
      )}
    </div>
  );
});

interface LineProps extends Pick<FileViewProps, "file" | "onComment"> {
  line: DiffLine;
  fileIndex: number;
  lineIndex: number;
  commented: boolean;
}

const Line = memo(({ file, line, fileIndex, lineIndex, commented, onComment }: LineProps): ReactNode => {
  const { kind, text, number } = line;
  const [length, setLength] = useState(charactersAtOnce);
  const [chosen, setChosen] = useState(false);
  const at: LineComment["at"] = [fileIndex, lineIndex];
  const removed = kind === "removed";
  const name = `${removed ? "removed line" : "line"} ${number}`;
  const visible = clip(text, length);
  const left = text.length - visible.length;

  function comment(number: number): void {
    const path = (removed && file.oldPath) || file.path;
    const quote = text.length > longestQuote ? `${clip(text, longestQuote)}…` : text;
    setChosen(true);
    onComment?.({ at, path, number, removed, quote, text: "" });
  }

  return (
    <>
      <div className={`diff-line line-${kind}`}>
        {number !== undefined && onComment ? (
          <button type="button" aria-label={`Comment on ${name}`} onClick={() => comment(number)}>
            {number}
          </button>
        ) : (
          <span>{number}</span>
        )}
        <pre>
          {/* With its line break, the carriage return of a CRLF ending does not count as a hidden character. */}
          {reveal(left > 0 ? visible : `${text}\n`)}
          {left > 0 && (
            <Button onClick={() => setLength(10 * length)}>
              Show more of this line ({plural(left, "character")} left)
            </Button>
          )}
        </pre>
      </div>
      {commented && <CommentField at={at} name={name} autoFocus={chosen} />}
    </>
  );
});

interface CommentFieldProps {
  at: LineComment["at"];
  name: string;
  autoFocus: boolean;
}

function CommentField({ at, name, autoFocus }: CommentFieldProps): ReactNode {
  const { comments, write, remove } = useLineComments();
  return (
    <div className="diff-comment">
      <TextArea
        label={`Your comment on ${name}`}
        autoFocus={autoFocus}
        value={comments.find((comment) => isAt(comment, at))?.text ?? ""}
        onChange={({ target }) => write(at, target.value)}
      />
      <Button
        kind="quiet"
        icon={X}
        aria-label={`Remove your comment on ${name}`}
        onClick={() => remove(at)}
      />
    </div>
  );
}
