import { type ReactNode, useMemo } from "react";
import { type Me, refresh, useMailboxes, useSession } from "../api/queries.ts";
import { ViewerContext, viewerOf } from "../api/viewer.ts";
import { Button } from "../ui/button.tsx";
import { Problem } from "../ui/notice.tsx";
import { Doorway } from "./doorway.tsx";
import { SignInPage } from "./sign-in-page.tsx";

/** Asks for a sign-in in place, so that the address that someone opened is where they end up. */
export function SignedIn({ children }: { children: ReactNode }): ReactNode {
  const { data: account, error } = useSession();
  if (account) return <WithViewer account={account}>{children}</WithViewer>;
  return account === null ? <SignInPage /> : <Unreachable error={error} />;
}

function WithViewer({ account, children }: { account: Me; children: ReactNode }): ReactNode {
  const { data: mailboxes, error } = useMailboxes();
  const viewer = useMemo(() => mailboxes && viewerOf(account, mailboxes), [account, mailboxes]);
  return viewer ? <ViewerContext value={viewer}>{children}</ViewerContext> : <Unreachable error={error} />;
}

function Unreachable({ error }: { error: Error | null }): ReactNode {
  return (
    error && (
      <Doorway title="Intray is not answering">
        <Problem error={error} />
        <Button onClick={refresh}>Try again</Button>
      </Doorway>
    )
  );
}
