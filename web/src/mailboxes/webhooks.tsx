import { useQuery } from "@tanstack/react-query";
import { Webhook } from "lucide-react";
import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import { Items, Section } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Receiver } from "../ui/receiver.tsx";

export function Webhooks({ mailboxId }: { mailboxId: string }): ReactNode {
  const query = useQuery({ queryKey: ["subscriptions"], queryFn: () => api.listSubscriptions() });
  return (
    <Section
      title="Webhooks"
      about="Addresses that this mailbox's agent has asked to be woken at. They receive its messages."
    >
      <Loaded query={query}>
        {({ subscriptions }) => (
          <Items empty="None. An agent adds its own, through MCP events or /v1/subscriptions.">
            {subscriptions
              .filter(({ mailbox_id }) => mailbox_id === mailboxId)
              .map(({ subscription_id, url, ...health }) => (
                <Receiver
                  key={subscription_id}
                  icon={<Webhook />}
                  name={url}
                  health={health}
                  loss="gets no more messages. The agent can subscribe again unless you also revoke its credential."
                  test={() => api.testSubscription({ subscription_id })}
                  remove={() => api.removeSubscription({ subscription_id })}
                />
              ))}
          </Items>
        )}
      </Loaded>
    </Section>
  );
}
