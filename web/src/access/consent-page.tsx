import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { isLoopback } from "../../../src/contract/loopback.ts";
import { auth } from "../api/auth.ts";
import { useAction } from "../api/use-action.ts";
import { Plain } from "../text/plain.tsx";
import { Button } from "../ui/button.tsx";
import { Form, type Values } from "../ui/fields.tsx";
import { Notice, Problem } from "../ui/notice.tsx";
import { MailboxPicker, usePickedMailbox } from "./mailbox-picker.tsx";
import { SignInLayout } from "./sign-in-layout.tsx";

/** Where a hosted agent sends the owner, to be granted one mailbox over OAuth. */
export default function ConsentPage(): ReactNode {
  const query = new URLSearchParams(location.search);
  const clientId = query.get("client_id");
  const returnTo = query.get("redirect_uri") ?? "";
  if (clientId && URL.canParse(returnTo) && !query.has("error")) {
    return <Consent clientId={clientId} returnTo={new URL(returnTo)} />;
  }
  // Anyone can write this address, so its words are shown as a quotation.
  const reason = query.get("error_description") ?? query.get("error");
  return (
    <SignInLayout
      title="This request cannot be granted"
      about="Nothing was given access. Start again from the app."
    >
      {reason && (
        <p className="muted">
          The reason given is “<Plain text={reason.slice(0, 200)} />
          ”.
        </p>
      )}
    </SignInLayout>
  );
}

function Consent({ clientId, returnTo }: { clientId: string; returnTo: URL }): ReactNode {
  const client = useQuery({
    queryKey: ["client", clientId],
    queryFn: () =>
      auth<{ client_name?: string }>(`/oauth2/public-client?client_id=${encodeURIComponent(clientId)}`),
    staleTime: "static",
  });
  const pickedMailbox = usePickedMailbox();
  const answer = useAction(async (values: Values | null) => {
    const grant = values ? { accept: true, mailbox_id: await pickedMailbox(values) } : { accept: false };
    const { url } = await auth<{ url: string }>("/oauth2/consent", {
      ...grant,
      oauth_query: location.search.slice(1),
    });
    location.assign(url);
  });
  const name = client.data?.client_name;
  const onTheWeb = /^https?:$/.test(returnTo.protocol);

  return (
    <SignInLayout
      title="Let an app use a mailbox?"
      about={
        name && (
          <>
            It calls itself “<Plain text={name} />
            ”, which Intray cannot check.
          </>
        )
      }
    >
      <Notice tone="attention">
        Access goes to{" "}
        <strong>{onTheWeb ? returnTo.host : `the app that opens ${returnTo.protocol} links`}</strong>
        {(!onTheWeb || isLoopback(returnTo.hostname)) && ", which can be any program on this device"}. Go on
        only if you started this yourself.
      </Notice>
      <Form onSend={answer.mutate}>
        <MailboxPicker />
        <Problem error={answer.error ?? client.error} />
        <div className="side-by-side">
          <Button busy={answer.isPending} onClick={() => answer.mutate(null)}>
            Decline
          </Button>
          <Button type="submit" kind="primary" busy={answer.isPending}>
            Allow
          </Button>
        </div>
      </Form>
    </SignInLayout>
  );
}
