import type { ReactNode } from "react";
import { useTasks } from "../api/queries.ts";
import { LinkButton } from "../ui/button.tsx";
import { Section } from "../ui/layout.tsx";
import { Awaited } from "../ui/loaded.tsx";
import { useSteady } from "../ui/use-steady.ts";
import { stages, useFilters } from "./filters.ts";
import { TaskRows } from "./task-rows.tsx";

const columnSize = 20;

export function TaskBoard(): ReactNode {
  return (
    <div className="board steady">
      {(Object.keys(stages) as (keyof typeof stages)[]).map((stage) => (
        <Column key={stage} stage={stage} />
      ))}
    </div>
  );
}

function Column({ stage }: { stage: keyof typeof stages }): ReactNode {
  const { title, statuses } = stages[stage];
  const [{ mailbox, role }, hrefWith] = useFilters();
  const query = useTasks({ statuses, mailbox_id: mailbox, role, limit: columnSize, order: "desc" });
  const page = useSteady(query.data);

  return (
    <Section title={title} count={page && `${page.tasks.length}${page.next_cursor ? "+" : ""}`}>
      {page ? <TaskRows tasks={page.tasks} look="cards" /> : <Awaited error={query.error} />}
      {page?.next_cursor && (
        <LinkButton kind="quiet" href={hrefWith({ view: "", status: stage })}>
          See all in the list
        </LinkButton>
      )}
    </Section>
  );
}
