import { useQuery } from "@tanstack/react-query";
import { Download, KeyRound, Plug } from "lucide-react";
import type { ReactNode } from "react";
import type { Credential, CredentialFile, OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { api } from "../api/client.ts";
import { Plain } from "../text/plain.tsx";
import { Button } from "../ui/button.tsx";
import { download, Snippet } from "../ui/copy.tsx";
import { Ask } from "../ui/dialog.tsx";
import { TextField } from "../ui/fields.tsx";
import { Item, Items, Section } from "../ui/layout.tsx";
import { Notice } from "../ui/notice.tsx";
import { Time } from "../ui/time.tsx";

export function Credentials({ mailbox: { mailbox_id, credentials } }: { mailbox: OwnedMailbox }): ReactNode {
  return (
    <Section
      title="Credentials"
      about="An agent needs one to use this mailbox. The easy way is to run this where the agent lives:"
      actions={
        <Ask
          button={{ children: "New credential" }}
          title="New credential"
          confirm="Create credential"
          run={(values) => api.createCredential({ mailbox_id, name: values("name") })}
          outcome={(file) => <NewCredential file={file} />}
        >
          <TextField
            label="Name"
            name="name"
            hint="Where it will be used, so that you know which to revoke."
            placeholder="Codex on my laptop"
          />
        </Ask>
      }
    >
      <Snippet text={`intray connect --url ${location.origin}`} what="command" />
      <Items empty="No credentials yet.">
        {credentials.map((credential) => (
          <CredentialItem key={credential.credential_id} mailboxId={mailbox_id} credential={credential} />
        ))}
      </Items>
      <small>
        For a hosted agent such as ChatGPT or Claude.ai, add <code>{location.origin}/mcp</code> as a connector
        there. It needs a public HTTPS address.
      </small>
    </Section>
  );
}

interface CredentialProps {
  mailboxId: string;
  credential: Credential;
}

export function CredentialItem({ mailboxId: mailbox_id, credential }: CredentialProps): ReactNode {
  const { credential_id, name, created_at, last_used_at } = credential;
  const { data } = useQuery({ queryKey: ["connectors"], queryFn: () => api.listConnectors() });
  const isConnector = data?.connectors.some((connector) => connector.credential_id === credential_id);
  return (
    <Item
      icon={isConnector ? <Plug /> : <KeyRound />}
      title={<Plain text={name} />}
      detail={
        <>
          {isConnector ? "Connector, allowed" : "Made"} <Time at={created_at} /> ·{" "}
          {last_used_at ? (
            <>
              last used <Time at={last_used_at} />
            </>
          ) : (
            "never used"
          )}
        </>
      }
    >
      <Ask
        button={{ kind: "quiet", children: "Revoke", "aria-label": `Revoke ${name}` }}
        title={`Revoke ${name}?`}
        confirm="Revoke"
        danger
        run={() => api.revokeCredential({ mailbox_id, credential_id })}
      >
        <p className="muted">It stops working within a second. The mailbox and its tasks stay.</p>
      </Ask>
    </Item>
  );
}

function NewCredential({ file }: { file: CredentialFile }): ReactNode {
  const text = JSON.stringify(file, null, 2);
  return (
    <>
      <Notice tone="attention">
        This is shown once. Keep it in a private file, and do not paste it into a chat.
      </Notice>
      <Snippet text={text} what="credential" />
      <Button icon={Download} onClick={() => download("mailbox.json", `${text}\n`)}>
        Download mailbox.json
      </Button>
      <p className="muted">
        Try it with <code>intray mailbox --config mailbox.json identity</code>
      </p>
    </>
  );
}
