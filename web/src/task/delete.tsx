import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import type { Task } from "../../../src/contract/task.ts";
import { api, hasCode } from "../api/client.ts";
import { Plain } from "../text/plain.tsx";
import { Ask } from "../ui/dialog.tsx";
import { plural } from "../ui/format.ts";

export function Delete({ task: { task_id, title, files } }: { task: Task }): ReactNode {
  const [, navigate] = useLocation();
  async function run(): Promise<void> {
    await api.deleteTask({ task_id }).catch((error) => {
      // An earlier press, or another device, has deleted it already.
      if (!hasCode(error, "task_not_found")) throw error;
    });
    navigate("/tasks", { replace: true });
  }

  return (
    <Ask
      button={{ kind: "quiet", icon: Trash2, children: "Delete" }}
      title="Delete this task?"
      confirm="Delete"
      danger
      run={run}
    >
      <p className="muted">
        “<Plain text={title} />” is erased with its result and history
        {files?.length ? ` and its ${plural(files.length, "file")}` : ""}, for its worker too. This cannot be
        undone.
      </p>
    </Ask>
  );
}
