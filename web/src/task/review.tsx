import { diffLines } from "diff";
import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { TaskWithHistory } from "../../../src/contract/task.ts";
import { useViewer } from "../api/viewer.ts";
import { Lines } from "../text/exact.tsx";
import { Button, Locked } from "../ui/button.tsx";
import { Section } from "../ui/layout.tsx";
import { Notice } from "../ui/notice.tsx";
import { Subject } from "../ui/subject.tsx";
import { fingerRadius, lastPressY } from "../ui/use-armed.ts";
import { type Prompt, promptId, promptOf } from "./prompt.ts";

interface Wording {
  news: string;
  button: string;
}

/** Only for the prompts whose buttons act on one press. The others ask for confirmation in a dialog. */
function wordingFor({ status }: Prompt, hadProposal: boolean): Wording | undefined {
  if (status === "awaiting_input")
    return { news: "The worker now asks something else.", button: "Read the new question" };
  if (status !== "awaiting_approval") return undefined;
  const news = hadProposal
    ? "The proposal changed while this page was open."
    : "The worker now asks for approval.";
  return { news, button: "Review the new proposal" };
}

/**
 * Makes the task's current prompt the subject of its children. If the page showed another prompt earlier, the
 * person may still have that one in mind, so the buttons stay off until they ask to see the new one.
 */
export function CurrentPrompt({ task, children }: { task: TaskWithHistory; children: ReactNode }): ReactNode {
  const { decides } = useViewer();
  const prompt = promptOf(task);
  const id = prompt && promptId(prompt);
  const proposal = prompt?.approvalId && task.approval?.summary;
  const [reviewed, setReviewed] = useState<{ id: string; proposal?: string; earlierProposal?: string }>();
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    // The first prompt needs no review, but on a page that is scrolled down it must not show only its end.
    const box = reviewed?.id === id && ref.current?.getBoundingClientRect();
    if (box && box.top < 0 && box.bottom > 0) ref.current?.scrollIntoView({ block: "start" });
  }, [id, reviewed?.id]);
  if (!id) return null;
  if (!reviewed) setReviewed({ id, proposal });

  const isNew = reviewed !== undefined && reviewed.id !== id;
  const words = isNew && decides(task) ? wordingFor(prompt, Boolean(reviewed.proposal)) : undefined;
  const earlierProposal = isNew ? reviewed.proposal : reviewed?.earlierProposal;
  function review(): void {
    setReviewed({ id: id as string, proposal, earlierProposal });
    ref.current?.focus({ preventScroll: true });
    ref.current?.scrollIntoView({ block: "start" });
  }

  return (
    <Subject id={id}>
      <div ref={ref} className="prompt stack" tabIndex={-1}>
        {words && <ReviewBar {...words} onReview={review} />}
        {proposal && earlierProposal && <Differences before={earlierProposal} after={proposal} />}
        <Locked value={words !== undefined || task.held === true}>{children}</Locked>
      </div>
    </Subject>
  );
}

/** How far down the screen the bar can reach when it is at the top. */
const barBottom = 150;

/** It floats, so that it is in view however long the proposal is, and it keeps clear of the latest press. */
function ReviewBar({ news, button, onReview }: Wording & { onReview: () => void }): ReactNode {
  const [top] = useState(() =>
    lastPressY() < barBottom + fingerRadius ? lastPressY() + fingerRadius : undefined,
  );
  return (
    <div className="review-bar" style={{ top }}>
      <Notice tone="attention" role="alert">
        <p>{news}</p>
        <Button kind="primary" onClick={onReview}>
          {button}
        </Button>
      </Notice>
    </div>
  );
}

/** A proposal with fewer lines is taken in at a glance. */
const longProposal = 12;

/** The lines by which a long proposal differs from a similar one before it, which nobody would find by eye. */
function Differences({ before, after }: { before: string; after: string }): ReactNode {
  const changes = useMemo(() => {
    const length = after.split("\n").length;
    if (length < longProposal) return undefined;
    const maxEditLength = Math.min(length, 200);
    return diffLines(before, after, { maxEditLength })?.filter(({ added, removed }) => added || removed);
  }, [before, after]);

  if (!changes) return null;
  if (changes.length === 0) return <Notice>This proposal has the same text as the one before it.</Notice>;
  return (
    <Section title="What changed since the last proposal">
      <div className="differences">
        {changes.map(({ added, value }, index) => (
          <div key={index}>
            <small>{added ? "New" : "No longer there"}</small>
            <Lines lines={[{ kind: added ? "added" : "removed", text: value }]} />
          </div>
        ))}
      </div>
    </Section>
  );
}
