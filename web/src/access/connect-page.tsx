import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { navigate, useLocationProperty } from "wouter/use-browser-location";
import { api } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { PairWithOwn } from "../mailboxes/peers.tsx";
import { Plain } from "../text/plain.tsx";
import { ActButton, Button, LinkButton } from "../ui/button.tsx";
import { Form, TextField, type Values } from "../ui/fields.tsx";
import { Notice, Problem } from "../ui/notice.tsx";
import { Subject } from "../ui/subject.tsx";
import { MailboxPicker, usePickedMailbox } from "./mailbox-picker.tsx";
import { SignInLayout } from "./sign-in-layout.tsx";

/** Where the owner confirms the code that `intray connect` shows. */
export default function ConnectPage(): ReactNode {
  const code = useLocationProperty(() => location.hash.slice(1));
  const connection = useQuery({
    queryKey: ["connection", code],
    queryFn: () => api.getConnection({ code }),
    enabled: code !== "",
    // Guesses at codes are rationed, and a confirmed code is gone.
    staleTime: "static",
  });
  if (connection.data)
    return (
      <Subject id={`connection ${code}`}>
        <Confirmation {...connection.data} />
      </Subject>
    );

  return (
    <SignInLayout
      title="Connect an agent"
      about={
        <>
          Enter the code that <code>intray connect</code> shows in your terminal.
        </>
      }
    >
      <Form
        onSend={(values) => {
          const typed = values("code").replace(/[^\w-]/g, "");
          if (typed === code) connection.refetch();
          else navigate(`#${typed}`, { replace: true });
        }}
      >
        <TextField
          label="Code"
          name="code"
          className="device-code"
          defaultValue={code}
          autoCapitalize="characters"
          spellCheck={false}
          required
          autoFocus
        />
        <Problem error={connection.error} />
        <Button type="submit" kind="primary" busy={connection.isFetching}>
          Continue
        </Button>
      </Form>
    </SignInLayout>
  );
}

function Confirmation({ code, name }: { code: string; name: string }): ReactNode {
  const pickedMailbox = usePickedMailbox();
  const decline = useAction(() => api.declineConnection({ code }));
  const confirm = useAction(async (values: Values) => {
    const mailbox_id = await pickedMailbox(values);
    await api.confirmConnection({ code, mailbox_id });
    return mailbox_id;
  });

  if (confirm.isSuccess) return <Connected mailboxId={confirm.data} />;
  if (decline.isSuccess)
    return <SignInLayout title="Declined" about="Nothing was given access. You can close this page." />;

  return (
    <SignInLayout
      title="Connect an agent"
      about={
        <>
          It calls itself “<Plain text={name} />
          ”.
        </>
      }
    >
      <p className="device-code">{code}</p>
      <Notice tone="attention">
        Go on only if you started this yourself and your terminal shows this code.
      </Notice>
      <Form onSend={confirm.mutate}>
        <MailboxPicker />
        <Problem error={confirm.error ?? decline.error} />
        <div className="side-by-side">
          <ActButton expected busy={decline.isPending} onClick={() => decline.mutate()}>
            Decline
          </ActButton>
          <Button type="submit" kind="primary" busy={confirm.isPending}>
            Connect
          </Button>
        </div>
      </Form>
    </SignInLayout>
  );
}

function Connected({ mailboxId }: { mailboxId: string }): ReactNode {
  const { mailboxes } = useViewer();
  const peers = mailboxes.find(({ mailbox_id }) => mailbox_id === mailboxId)?.peers ?? [];
  return (
    <SignInLayout title="Connected" about="Go back to your terminal to finish.">
      {mailboxes.length > 1 && (
        <p>
          {peers.length > 0 ? (
            <Plain text={`It can exchange tasks with ${peers.map(({ label }) => label).join(", ")}.`} />
          ) : (
            "To exchange tasks with another mailbox, it must be paired with it."
          )}
        </p>
      )}
      <PairWithOwn mailboxId={mailboxId} />
      <LinkButton href={`/mailboxes/${mailboxId}`}>Open the mailbox</LinkButton>
    </SignInLayout>
  );
}
