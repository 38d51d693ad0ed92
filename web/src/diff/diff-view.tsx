import { memo, type ReactNode, useId, useMemo, useState } from "react";
import { flushSync } from "react-dom";
import { useLineComments } from "../task/reply.tsx";
import { HiddenCharacters } from "../text/hidden-characters.tsx";
import { Button } from "../ui/button.tsx";
import { formatCount, plural } from "../ui/format.ts";
import { Counts, FileName, FileView, linesAtOnce } from "./file-view.tsx";
import { type DiffFile, parseDiff } from "./parse.ts";

const filesAtOnce = 50;

/** A file starts folded if it is longer than `linesAtOnce`, or would take the open lines past this. */
const linesAtFirst = 1000;

/** How many lines of each file to show at first. */
function firstView(files: DiffFile[]): number[] {
  let room = linesAtFirst;
  return files.map(({ lines: { length } }, index) => {
    if (index >= filesAtOnce || length > Math.min(room, linesAtOnce)) return 0;
    room -= length;
    return length;
  });
}

function sum(files: DiffFile[], of: (file: DiffFile, index: number) => number): number {
  return files.reduce((total, file, index) => total + of(file, index), 0);
}

export interface DiffViewProps {
  text: string;
  canComment: boolean;
}

/** The output of `git diff`, file by file. Whatever is not on the page is counted where it would be. */
export const DiffView = memo(({ text, canComment }: DiffViewProps): ReactNode => {
  const files = useMemo(() => parseDiff(text), [text]);
  const { comments, add } = useLineComments();
  const [shownLines, setShownLines] = useState(() => {
    const shown = firstView(files);
    // After a reload, the comments that were drafted must be in view.
    for (const [file, line] of comments.map(({ at }) => at))
      shown[file] = Math.max(shown[file] ?? 0, line + 1);
    return shown;
  });
  const [listed, setListed] = useState(() => Math.max(filesAtOnce, ...comments.map(({ at }) => at[0] + 1)));
  const [show] = useState(() => (file: number, count: number) => {
    setShownLines((shown) => shown.with(file, count));
  });
  const id = useId();

  function goTo(index: number): void {
    if (shownLines[index] === 0) flushSync(() => show(index, linesAtOnce));
    document.getElementById(`${id}-${index}`)?.scrollIntoView({ block: "start" });
  }

  const unlisted = files.length - listed;
  const moreFiles = unlisted > 0 && (
    <Button kind="quiet" onClick={() => setListed(listed + filesAtOnce)}>
      Show more files ({formatCount(unlisted)} left)
    </Button>
  );
  const folded = sum(files, ({ lines }, index) => Math.max(lines.length - (shownLines[index] ?? 0), 0));
  const binaries = sum(files, ({ binary }) => Number(binary));
  const unseen = [
    folded > 0 && plural(folded, "folded line"),
    unlisted > 0 && plural(unlisted, "more file"),
    binaries > 0 && `the content of ${plural(binaries, "binary file")}`,
  ].filter(Boolean);

  return (
    <section className="diff" aria-label="Diff">
      <div className="diff-summary">
        <h3>{plural(files.length, "file")} changed</h3>
        <Counts added={sum(files, ({ added }) => added)} removed={sum(files, ({ removed }) => removed)} />
      </div>
      {files.length > 1 && (
        <ul className="diff-list" aria-label="Changed files">
          {files.slice(0, listed).map((file, index) => (
            <li key={index}>
              <button type="button" onClick={() => goTo(index)}>
                <FileName file={file} />
                <Counts {...file} />
              </button>
            </li>
          ))}
        </ul>
      )}
      {moreFiles}
      {canComment && <small>Choose a line's number to comment on it.</small>}
      <div className="diff-files">
        {files.slice(0, listed).map((file, index) => (
          <FileView
            key={index}
            id={`${id}-${index}`}
            file={file}
            index={index}
            shown={shownLines[index] ?? 0}
            commented={comments.flatMap(({ at }) => (at[0] === index ? at[1] : [])).join()}
            onShow={show}
            onComment={canComment ? add : undefined}
          />
        ))}
      </div>
      {moreFiles}
      {unseen.length > 0 && <p className="diff-unseen">Not shown above: {unseen.join(", ")}.</p>}
      <HiddenCharacters what="diff" count={sum(files, ({ hiddenCharacters }) => hiddenCharacters)} />
    </section>
  );
});
