import type { ReactNode } from "react";
import type { Task } from "../../../src/contract/task.ts";
import { Exact } from "../text/exact.tsx";
import { Section } from "../ui/layout.tsx";
import { FileItem } from "./files.tsx";

/** What the tasks that this one waited for have handed to its worker. */
export function Inputs({ task: { task_id, dependencies } }: { task: Task }): ReactNode {
  if (!dependencies?.length) return null;
  return (
    <Section title="From earlier tasks">
      {dependencies.map(({ task_id: id, result = "", files }) => (
        <div key={id} className="card">
          <details className="item part">
            <summary>{result.trim().slice(0, 200) || "No result"}</summary>
            <Exact text={result} />
          </details>
          {files.map((file) => (
            <FileItem key={file.file_id} taskId={task_id} file={file} />
          ))}
        </div>
      ))}
    </Section>
  );
}
