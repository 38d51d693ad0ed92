import type { ReactNode } from "react";
import { MINUTE } from "../../../src/contract/limits.ts";
import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { Time, useNow } from "../ui/time.tsx";

const recently = 3 * MINUTE;

/** Whether an agent is using the mailbox, going by when any of its credentials was last used. */
export function Presence({ mailbox: { credentials, pause } }: { mailbox: OwnedMailbox }): ReactNode {
  const now = useNow();
  const lastSeen = credentials
    .flatMap(({ last_used_at }) => last_used_at ?? [])
    .sort()
    .at(-1);
  if (pause) return <span className="presence">Paused</span>;
  if (!lastSeen) return <span className="presence">Never used</span>;
  if (now - Date.parse(lastSeen) < recently) return <span className="presence connected">Connected</span>;
  return (
    <span className="presence">
      Last seen <Time at={lastSeen} />
    </span>
  );
}
