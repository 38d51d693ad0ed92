import { type ReactNode, useState } from "react";
import type { Task } from "../../../src/contract/task.ts";
import { useViewer } from "../api/viewer.ts";
import { Exact } from "../text/exact.tsx";
import { Formatted, formatOf } from "../text/formatted.tsx";
import { CopyButton, DownloadButton } from "../ui/copy.tsx";
import { Choice } from "../ui/fields.tsx";
import { Section } from "../ui/layout.tsx";
import { Parts } from "./parts.tsx";

export function Request({ task }: { task: Task }): ReactNode {
  const { nameOf } = useViewer();
  // An approval covers the request too, and Markdown can leave text out.
  const Text = task.status === "awaiting_approval" ? Exact : Formatted;
  const editors = task.edited_by?.map(nameOf).join(", ");
  return (
    <Section
      title="Request"
      about={editors && `Edited by ${editors}. The earlier text is in the history.`}
      actions={<CopyButton text={task.request} what="request" />}
    >
      <Text text={task.request} />
      {task.parts && (
        <div className="card">
          <Parts label="Input" parts={task.parts} />
        </div>
      )}
    </Section>
  );
}

export function Result({ task: { task_id, result, artifacts = [] } }: { task: Task }): ReactNode {
  const [view, setView] = useState<"formatted" | "source">("formatted");
  if (result === undefined && artifacts.length === 0) return null;
  const Text = view === "source" ? Exact : Formatted;
  const actions = result !== undefined && (
    <>
      {formatOf(result) === "md" && (
        <Choice
          label="Show the result"
          options={{ formatted: "Formatted", source: "Source" }}
          value={view}
          onChange={setView}
        />
      )}
      <CopyButton text={result} what="result" />
      <DownloadButton name={`result-${task_id.slice(0, 12)}.${formatOf(result)}`} content={() => result} />
    </>
  );

  return (
    <Section title={result === undefined ? "Output so far" : "Result"} actions={actions}>
      {result !== undefined && (
        <div className="card result">
          <Text text={result} />
        </div>
      )}
      {artifacts.length > 0 && (
        <div className="card">
          {artifacts.map(({ label, url, parts }, index) => (
            <Parts key={index} label={label} parts={parts ?? [{ url }]} />
          ))}
        </div>
      )}
    </Section>
  );
}
