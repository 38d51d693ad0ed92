import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { ComponentType, ReactNode } from "react";
import { fenced } from "../../../src/contract/fenced.ts";
import { MiB } from "../../../src/contract/limits.ts";
import { diffNamedIn, type ProposedDiff } from "../../../src/contract/proposed-diff.ts";
import type { Approval, Task } from "../../../src/contract/task.ts";
import { fetchFile, fileUrl } from "../api/files.ts";
import type { DiffViewProps } from "../diff/diff-view.tsx";
import { Button } from "../ui/button.tsx";
import { formatBytes } from "../ui/format.ts";
import { Loaded } from "../ui/loaded.tsx";
import { Notice, Problem } from "../ui/notice.tsx";

const largestShown = 8 * MiB;

/** The viewer loads with the diff, so that Approve cannot be pressed before both are there. */
type Checked = { text: string; View: ComponentType<DiffViewProps> } | "too large";
type CheckedDiff = UseQueryResult<Checked>;

/** The diff that the proposal names by its hash, once it has been checked. Undefined if it names none. */
export function useProposedDiff(task: Task, approval: Approval): CheckedDiff | undefined {
  const named = diffNamedIn(approval.summary);
  const query = useQuery({
    queryKey: ["proposed diff", approval.id],
    queryFn: () => fetchChecked(task, approval, named as ProposedDiff),
    enabled: named !== undefined,
    // A diff cannot change, so it is fetched again only when the person asks after a failure.
    staleTime: "static",
  });
  return named && query;
}

async function fetchChecked(
  { task_id, files = [] }: Task,
  { file_ids = [] }: Approval,
  { name, sha256 }: ProposedDiff,
): Promise<Checked> {
  const mismatch = new Error(
    "The attached diff is not the one that this proposal names, so it cannot be approved.",
  );
  const file = files.find(
    (one) => one.name === name && one.sha256 === sha256 && file_ids.includes(one.file_id),
  );
  if (!file) throw mismatch;
  if (file.size > largestShown) return "too large";

  const [bytes, { DiffView }] = await Promise.all([
    fetchFile(fileUrl(task_id, file.file_id)),
    import("../diff/diff-view.tsx").catch(() => {
      throw new Error("The diff cannot be shown, because part of this page did not load. Reload the page.");
    }),
  ]);
  // A browser offers digests only on HTTPS and localhost. Elsewhere the server's own digest of the upload stands.
  if (window.isSecureContext) {
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
    if ([...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("") !== sha256) throw mismatch;
  }
  return { text: new TextDecoder().decode(bytes), View: DiffView };
}

/** A short diff is also at the end of its proposal. That copy is left out only if it is the very diff that is shown. */
export function withoutDiff(proposal: string, diff?: CheckedDiff): string {
  const checked = diff?.data;
  if (!checked || checked === "too large" || checked.text.length > proposal.length) return proposal;
  const copy = `\n\n${fenced(checked.text.replace(/\n$/, ""), "diff")}`;
  return proposal.endsWith(copy) ? proposal.slice(0, -copy.length) : proposal;
}

export function Diff({ diff, canComment }: { diff: CheckedDiff; canComment: boolean }): ReactNode {
  if (diff.error) {
    return (
      <>
        <Problem error={diff.error} />
        <Button onClick={() => diff.refetch()}>Load the diff again</Button>
      </>
    );
  }
  return (
    <Loaded query={diff}>
      {(checked) =>
        checked === "too large" ? (
          <Notice tone="attention">
            The diff matches its hash, but is over {formatBytes(largestShown)}. Download it below, and read it
            before you approve.
          </Notice>
        ) : (
          <>
            <checked.View text={checked.text} canComment={canComment} />
            <small>This diff matches the hash in the proposal.</small>
          </>
        )
      }
    </Loaded>
  );
}
