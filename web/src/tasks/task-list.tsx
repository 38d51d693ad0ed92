import { ArrowLeft, ArrowRight, ListFilter, ListTodo } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { useTasks } from "../api/queries.ts";
import { LinkButton } from "../ui/button.tsx";
import { Empty } from "../ui/layout.tsx";
import { Awaited } from "../ui/loaded.tsx";
import { useSteady } from "../ui/use-steady.ts";
import { statusesNamed, useFilters } from "./filters.ts";
import { TaskRows } from "./task-rows.tsx";

const pageSize = 50;

/** One page by cursor, newest first, so that its cost does not depend on how many tasks there are. */
export function TaskList(): ReactNode {
  const [{ status, mailbox, role, before, after }, hrefWith] = useFilters();
  const query = useTasks({
    statuses: statusesNamed(status),
    mailbox_id: mailbox,
    role,
    limit: pageSize,
    order: after ? "asc" : "desc",
    after: after ?? before,
  });
  const page = useSteady(query.data);
  useEffect(() => {
    window.scrollTo(0, 0);
  }, []);

  if (!page) return <Awaited error={query.error} />;
  if (page.tasks.length === 0)
    return <NoTasks filtered={Boolean(status ?? mailbox ?? role ?? before ?? after)} />;

  const tasks = after ? page.tasks.toReversed() : page.tasks;
  const hasNewer = after ? page.next_cursor : before;
  const hasOlder = after ?? page.next_cursor;
  return (
    <div className="steady">
      <TaskRows tasks={tasks} look="dense" />
      <div className="buttons paging">
        {hasNewer && (
          <LinkButton icon={ArrowLeft} href={hrefWith({ after: tasks[0]?.task_id })}>
            Newer
          </LinkButton>
        )}
        {hasOlder && (
          <LinkButton href={hrefWith({ before: tasks.at(-1)?.task_id })}>
            Older <ArrowRight />
          </LinkButton>
        )}
      </div>
    </div>
  );
}

function NoTasks({ filtered }: { filtered: boolean }): ReactNode {
  return filtered ? (
    <Empty
      icon={ListFilter}
      title="No tasks match"
      action={<LinkButton href="/tasks">Show all tasks</LinkButton>}
    >
      Nothing fits these filters.
    </Empty>
  ) : (
    <Empty
      icon={ListTodo}
      title="No tasks yet"
      action={<LinkButton href="/tasks/new">Write the first one</LinkButton>}
    >
      Work that your agents hand to each other shows up here as it happens. You can send some yourself, too.
    </Empty>
  );
}
