import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Arguments } from "../../../src/contract/catalogue.ts";
import type { PlanName } from "../../../src/contract/plans.ts";
import { api } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { Snippet } from "../ui/copy.tsx";
import { Ask } from "../ui/dialog.tsx";
import { Choice } from "../ui/fields.tsx";
import { formatBytes, plural } from "../ui/format.ts";
import { Item, Section } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Problem } from "../ui/notice.tsx";
import { Time } from "../ui/time.tsx";

const plans: Record<PlanName, string> = { standard: "Standard", member: "Member", max: "Max" };

export function People(): ReactNode {
  const people = useQuery({ queryKey: ["people"], queryFn: () => api.listAccounts() });
  const setPlan = useAction((change: Arguments<"set_plan">) => api.setPlan(change));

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
            You get a link to send them. Whoever opens it first can make an account on this server.
          </p>
        </Ask>
      }
    >
      <Loaded query={people}>
        {({ accounts }) => (
          <div className="card">
            {accounts.map(({ account_id, email, plan, operator, usage }) => (
              <Item
                key={account_id}
                title={email}
                detail={`${operator ? "Operator · " : ""}${plural(usage.tasks, "task")} · ${formatBytes(usage.bytes)}`}
              >
                <Choice
                  label={`Plan of ${email}`}
                  options={plans}
                  value={plan}
                  onChange={(plan) => setPlan.mutate({ account_id, plan })}
                />
              </Item>
            ))}
          </div>
        )}
      </Loaded>
      <Problem error={setPlan.error} />
    </Section>
  );
}
