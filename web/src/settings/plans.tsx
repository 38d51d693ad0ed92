import { type ReactNode, useState } from "react";
import type { Account } from "../../../src/contract/operations/accounts.ts";
import { type PlanName, type Plans, planNames } from "../../../src/contract/plans.ts";
import { api } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { AskDialog } from "../ui/dialog.tsx";
import { Choice } from "../ui/fields.tsx";
import { formatBytes, formatRetention, plural } from "../ui/format.ts";
import { Item } from "../ui/layout.tsx";
import { Problem } from "../ui/notice.tsx";

const titles: Record<PlanName, string> = { standard: "Standard", member: "Member", max: "Max" };

/** What each plan gives on this server, whose operator may have changed the defaults. */
export function PlanList({ plans }: { plans: Plans }): ReactNode {
  return (
    <div className="card">
      {planNames.map((name) => {
        const { tasks, bytes, file_bytes, queues } = plans[name];
        const room = `${plural(tasks, "task")}, ${formatBytes(bytes)} of text and ${formatBytes(file_bytes)} of files`;
        return (
          <Item
            key={name}
            title={`${titles[name]} plan`}
            detail={`${room}${queues ? ", with queues" : ""}. ${formatRetention(plans[name])}`}
          />
        );
      })}
    </div>
  );
}

/** A move that would erase tasks sooner asks first. */
export function PlanChoice({ account, plans }: { account: Account; plans: Plans }): ReactNode {
  const { account_id, email } = account;
  const [asking, setAsking] = useState<PlanName>();
  const move = (plan: PlanName): Promise<Account> => api.setPlan({ account_id, plan });
  const moveAtOnce = useAction(move);
  const daysKept = (plan: PlanName): number => plans[plan].retention_days ?? Number.POSITIVE_INFINITY;

  return (
    <>
      <Choice
        label={`Plan of ${email}`}
        options={titles}
        value={account.plan}
        onChange={(plan) =>
          daysKept(plan) < daysKept(account.plan) ? setAsking(plan) : moveAtOnce.mutate(plan)
        }
      />
      <Problem error={moveAtOnce.error} />
      {asking && (
        <AskDialog
          title={`Move to the ${titles[asking]} plan?`}
          confirm="Move"
          danger
          run={() => move(asking)}
          onClose={() => setAsking(undefined)}
        >
          <p className="muted">
            {formatRetention(plans[asking])} The older tasks of {email} go {plural(daysKept(asking), "day")}{" "}
            from now.
          </p>
        </AskDialog>
      )}
    </>
  );
}
