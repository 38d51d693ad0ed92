import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import { Snippet } from "../ui/copy.tsx";
import { Ask } from "../ui/dialog.tsx";
import { formatBytes, plural } from "../ui/format.ts";
import { Item, Section } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Time } from "../ui/time.tsx";
import { PlanChoice, PlanList } from "./plans.tsx";

export function People(): ReactNode {
  const people = useQuery({ queryKey: ["people"], queryFn: () => api.listAccounts() });

  return (
    <Section
      title="People"
      about="Nobody can sign up without a link from you. Plans are quotas, not billing."
      actions={
        <Ask
          button={{ children: "Invite a person" }}
          title="Invite a person"
          confirm="Create link"
          run={() => api.invitePerson()}
          outcome={({ url, expires_at }) => (
            <>
              <Snippet text={url} what="link" />
              <p className="muted">
                It works once, and expires <Time at={expires_at} />.
              </p>
            </>
          )}
        >
          <p className="muted">
            You get a link to send them. Whoever opens it first can make an account on this server, on the
            Member plan.
          </p>
        </Ask>
      }
    >
      <Loaded query={people}>
        {({ accounts, plans }) => (
          <>
            <div className="card">
              {accounts.map((account) => (
                <Item
                  key={account.account_id}
                  title={account.email}
                  detail={`${account.operator ? "Operator · " : ""}${plural(account.usage.tasks, "task")} · ${formatBytes(account.usage.bytes)}`}
                >
                  <PlanChoice account={account} plans={plans} />
                </Item>
              ))}
            </div>
            <PlanList plans={plans} />
          </>
        )}
      </Loaded>
    </Section>
  );
}
