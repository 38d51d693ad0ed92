import { Download, File } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import { isFinished } from "../../../src/contract/statuses.ts";
import type { Task, TaskFile } from "../../../src/contract/task.ts";
import { checkSizes, fetchFile, fileUrl, uploadFile } from "../api/files.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Plain } from "../text/plain.tsx";
import { Button } from "../ui/button.tsx";
import { download } from "../ui/copy.tsx";
import { FileButton } from "../ui/file-button.tsx";
import { formatBytes, plural } from "../ui/format.ts";
import { Item, Section } from "../ui/layout.tsx";
import { Loading } from "../ui/loaded.tsx";
import { Problem } from "../ui/notice.tsx";

const Preview = lazy(() => import("./preview.tsx"));

export function Files({ task }: { task: Task }): ReactNode {
  const { decides } = useViewer();
  const { task_id, status, approval, files = [], awaits_files = 0 } = task;
  const attach = useAction(async (picked: File[]) => {
    checkSizes(picked);
    for (const file of picked) {
      // The key follows from the file, so picking it again after a lost reply does not attach it twice.
      const request_key = `${task_id} ${file.size} ${file.lastModified} ${file.name}`.slice(0, 200);
      await uploadFile(file, { task_id, request_key });
    }
  });
  const missing = status === "blocked" ? awaits_files - files.length : 0;
  if (files.length === 0 && missing <= 0) return null;

  return (
    <Section
      title="Files"
      about={missing > 0 && `This task waits for ${plural(missing, "more file")}.`}
      actions={
        decides(task) &&
        !isFinished(status) &&
        !approval && <FileButton busy={attach.isPending} onPick={attach.mutate} />
      }
    >
      {files.length > 0 && (
        <div className="card">
          {files.map((file) => (
            <FileItem key={file.file_id} taskId={task_id} file={file} remark={remarkOn(file, task)} />
          ))}
        </div>
      )}
      <Problem error={attach.error} />
    </Section>
  );
}

function remarkOn({ file_id, uploaded_by }: TaskFile, { approval }: Task): string {
  const origin = `from the ${uploaded_by}`;
  if (!approval) return origin;
  return `${origin} · ${approval.file_ids?.includes(file_id) ? "part of" : "added after"} the proposal`;
}

export function FileItem({
  taskId,
  file,
  remark,
}: {
  taskId: string;
  file: TaskFile;
  remark?: string;
}): ReactNode {
  const [shown, setShown] = useState(false);
  const { file_id, name, size } = file;
  const url = fileUrl(taskId, file_id);
  // A link would go without the browser key.
  const save = useAction(async () => download(name, await fetchFile(url)));
  return (
    <>
      <Item
        icon={<File />}
        title={<Plain text={name} />}
        detail={[formatBytes(size), remark].filter(Boolean).join(" · ")}
      >
        <Button
          kind="quiet"
          aria-label={`Preview ${name}`}
          aria-expanded={shown}
          onClick={() => setShown(!shown)}
        >
          Preview
        </Button>
        <Button
          kind="quiet"
          icon={Download}
          aria-label={`Download ${name}`}
          busy={save.isPending}
          onClick={() => save.mutate()}
        />
      </Item>
      <Problem error={save.error} />
      {shown && (
        <div className="item part">
          <Suspense fallback={<Loading />}>
            <Preview url={url} file={file} />
          </Suspense>
        </div>
      )}
    </>
  );
}
