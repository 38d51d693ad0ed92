import { type ReactNode, useLayoutEffect, useMemo } from "react";
import { actOnlyAs } from "../api/fetch.ts";
import { matchPushToSignIn } from "../api/push.ts";
import { type Me, refresh, useMailboxes, useSession } from "../api/queries.ts";
import { ViewerContext, viewerOf } from "../api/viewer.ts";
import { Button } from "../ui/button.tsx";
import { Problem } from "../ui/notice.tsx";
import { clearDrafts, Subject } from "../ui/subject.tsx";
import { SignInLayout } from "./sign-in-layout.tsx";
import { SignInPage } from "./sign-in-page.tsx";

/** Asks for a sign-in in place, so that the address that someone opened is where they end up. */
export function SignedIn({ children }: { children: ReactNode }): ReactNode {
  const { data: account, error } = useSession();
  if (account === null) return <SignInPage />;
  if (!account) return <Unreachable error={error} />;
  return (
    <Subject id={account.account_id}>
      <WithViewer account={account}>{children}</WithViewer>
    </Subject>
  );
}

function WithViewer({ account, children }: { account: Me; children: ReactNode }): ReactNode {
  const { account_id } = account;
  // A layout effect runs before any query of this account's is sent.
  useLayoutEffect(() => {
    actOnlyAs(account_id);
    clearDrafts(account_id);
    matchPushToSignIn().catch(() => {
      // The next visit tries again, and the server sends nothing to a browser that is signed out.
    });
  }, [account_id]);

  const { data: mailboxes, error } = useMailboxes();
  const viewer = useMemo(() => mailboxes && viewerOf(account, mailboxes), [account, mailboxes]);
  return viewer ? <ViewerContext value={viewer}>{children}</ViewerContext> : <Unreachable error={error} />;
}

function Unreachable({ error }: { error: Error | null }): ReactNode {
  return (
    error && (
      <SignInLayout title="Intray is not answering">
        <Problem error={error} />
        <Button onClick={refresh}>Try again</Button>
      </SignInLayout>
    )
  );
}
