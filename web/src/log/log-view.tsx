import {
  ArrowDown,
  ChevronRight,
  FilePen,
  Info,
  ListChecks,
  type LucideIcon,
  MessageSquare,
  ShieldCheck,
  ShieldX,
  SquareTerminal,
  Text,
} from "lucide-react";
import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from "react";
import { Virtualizer } from "virtua";
import type { LogEntry, logKinds } from "../../../src/contract/operations/logs.ts";
import { reveal } from "../text/plain.tsx";
import { Button } from "../ui/button.tsx";
import { plural } from "../ui/format.ts";
import { Section } from "../ui/layout.tsx";
import { type Step, toSteps } from "./steps.ts";

interface Look {
  icon: LucideIcon;
  /** It shows one line of code until it is opened. The other kinds are words, and show whole. */
  code?: boolean;
}

const looks = new Map<string, Look>(
  Object.entries({
    message: { icon: MessageSquare },
    plan: { icon: ListChecks },
    command: { icon: SquareTerminal, code: true },
    output: { icon: Text, code: true },
    edit: { icon: FilePen, code: true },
    refusal: { icon: ShieldX },
    check: { icon: ShieldCheck, code: true },
    notice: { icon: Info },
  } satisfies Record<(typeof logKinds)[number], Look>),
);

/** Each piece of an open step's output is a row too, so that only the part on the screen is drawn. */
type Row = Step | { id: string; detail: string } | { id: string; newAttempt: number };

function toRows(steps: Step[], opened: ReadonlySet<number>): Row[] {
  const rows: Row[] = [];
  steps.forEach((step, index) => {
    const { id, attempt, details } = step;
    if (attempt > (steps[index - 1]?.attempt ?? 1)) rows.push({ id: `${id} attempt`, newAttempt: attempt });
    rows.push(step);
    if (!opened.has(id)) return;
    for (const [piece, detail] of details.entries()) rows.push({ id: `${id} ${piece}`, detail });
  });
  return rows;
}

/** Within this many pixels of its end, the log counts as scrolled to the end. */
const endMargin = 8;

interface LogViewProps {
  entries: LogEntry[];
  /** The attempt whose steps may still be running, if any. */
  liveAttempt?: number;
}

/** A box that follows the log's end, until the person scrolls up or opens a step. */
export function LogView({ entries, liveAttempt }: LogViewProps): ReactNode {
  const [opened, setOpened] = useState<ReadonlySet<number>>(new Set());
  const [following, setFollowing] = useState(true);
  const steps = useMemo(() => toSteps(entries), [entries]);
  const rows = useMemo(() => toRows(steps, opened), [steps, opened]);
  const box = useRef<HTMLDivElement>(null);
  const lastScroll = useRef({ top: 0, height: 0 });

  useLayoutEffect(() => {
    const element = box.current;
    if (!element || !following) return;
    // The list's height changes when rows arrive, and again when they have been drawn and measured.
    const observer = new ResizeObserver(() => {
      element.scrollTop = element.scrollHeight;
    });
    observer.observe(element.firstElementChild as Element);
    return () => observer.disconnect();
  }, [following]);

  function onScroll({ scrollTop: top, scrollHeight: height, clientHeight }: Element): void {
    // Rows that turn out shorter than was estimated also move the position up, but by no more than they shrank.
    const shrunk = Math.max(lastScroll.current.height - height, 0);
    if (height - top - clientHeight <= endMargin) setFollowing(true);
    else if (lastScroll.current.top - top > shrunk + 1) setFollowing(false);
    lastScroll.current = { top, height };
  }

  function toggle(id: number): void {
    const next = new Set(opened);
    if (!next.delete(id)) next.add(id);
    setOpened(next);
    setFollowing(false);
  }

  function draw(row: Row): ReactNode {
    if ("newAttempt" in row) return <p className="log-attempt">Attempt {row.newAttempt}</p>;
    if ("detail" in row) return <pre className="log-detail">{reveal(row.detail)}</pre>;
    const { id, attempt } = row;
    return (
      <StepRow step={row} live={attempt === liveAttempt} open={opened.has(id)} onToggle={() => toggle(id)} />
    );
  }

  const follow = !following && (
    <Button kind="quiet" icon={ArrowDown} onClick={() => setFollowing(true)}>
      Go to the end
    </Button>
  );
  return (
    <Section title="Log" actions={follow}>
      <div className="card">
        <div
          ref={box}
          className="log-box"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
          tabIndex={0}
          onScroll={({ currentTarget }) => onScroll(currentTarget)}
        >
          <Virtualizer data={rows}>{(row) => <div key={row.id}>{draw(row)}</div>}</Virtualizer>
        </div>
      </div>
    </Section>
  );
}

interface StepRowProps {
  step: Step;
  live: boolean;
  open: boolean;
  onToggle: () => void;
}

function StepRow({ step: { kind, text, status, details }, live, open, onToggle }: StepRowProps): ReactNode {
  const { icon: Icon, code } = looks.get(kind) ?? { icon: Info };
  const [first = "", ...rest] = text.trim().split(/\r?\n/);
  const folded = details.reduce(
    (sum, piece) => sum + piece.trimEnd().split("\n").length,
    code ? rest.length : 0,
  );
  const content = (
    <>
      <Icon role="img" aria-label={kind} />
      <bdi className={code ? "log-code" : undefined}>{reveal(code && !open ? first : text.trim())}</bdi>
      {status && <Outcome status={status} live={live} />}
    </>
  );
  if (!code && folded === 0) return <div className={`log-step log-${kind}`}>{content}</div>;
  return (
    <button type="button" className={`log-step log-${kind}`} aria-expanded={open} onClick={onToggle}>
      {content}
      {folded > 0 && <small>{plural(folded, "line")}</small>}
      <ChevronRight className="fold-mark" />
    </button>
  );
}

const outcomes = {
  running: <span className="badge tone-active">Running</span>,
  completed: <span className="badge tone-good">Done</span>,
  failed: <span className="badge tone-bad">Failed</span>,
};

function Outcome({ status, live }: { status: keyof typeof outcomes; live: boolean }): ReactNode {
  return status === "running" && !live ? (
    <span className="badge tone-neutral">No outcome</span>
  ) : (
    outcomes[status]
  );
}
