import { CircleCheck, CircleX } from "lucide-react";
import type { ReactNode } from "react";
import type { Task } from "../../../src/contract/task.ts";
import { useViewer } from "../api/viewer.ts";
import { codeLines } from "../text/blocks.ts";
import { Lines } from "../text/exact.tsx";
import { Plain } from "../text/plain.tsx";
import { plural, shortCommit } from "../ui/format.ts";
import { Panel } from "./panel.tsx";

const outcomes = {
  passed: { title: "The worker's check passed", tone: "good", icon: CircleCheck },
  failed: { title: "The worker's check failed", tone: "bad", icon: CircleX },
} as const;

/** What the worker found by running the project's check, whatever its agent says. */
export function Check({ task: { check, worker_id } }: { task: Task }): ReactNode {
  const { nameOf } = useViewer();
  if (!check) return null;
  const { status, command, commit, output } = check;
  const lines = output ? codeLines(output) : [];
  return (
    <Panel {...outcomes[status]}>
      <p>
        <bdi>{nameOf(worker_id)}</bdi> ran{" "}
        <code className="check-command">
          <Plain text={command} />
        </code>
        {commit && (
          <>
            {" "}
            on commit <code>{shortCommit(commit)}</code>
          </>
        )}
        .
      </p>
      {lines.length > 0 && (
        <details className="fold" open={status === "failed"}>
          <summary>The end of its output ({plural(lines.length, "line")})</summary>
          <Lines lines={lines} />
        </details>
      )}
    </Panel>
  );
}
