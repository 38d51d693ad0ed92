import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { statuses, statusTable } from "../../../src/contract/statuses.ts";
import { useViewer } from "../api/viewer.ts";
import { Page } from "../shell/page.tsx";
import { LinkButton } from "../ui/button.tsx";
import { Choice } from "../ui/fields.tsx";
import { type Filters, statusGroups, useFilters } from "./filters.ts";
import { TaskBoard } from "./task-board.tsx";
import { TaskList } from "./task-list.tsx";

export function TasksPage(): ReactNode {
  const { mailboxes } = useViewer();
  const [, navigate] = useLocation();
  const [filters, hrefWith] = useFilters();
  const board = filters.view === "board";

  return (
    <Page
      title="Tasks"
      width="full"
      actions={
        <>
          <Choice
            label="View"
            options={{ list: "List", board: "Board" }}
            value={board ? "board" : "list"}
            onChange={(view) => navigate(hrefWith({ view: view === "board" ? view : "" }))}
          />
          <LinkButton
            kind="primary"
            icon={Plus}
            href={filters.mailbox ? `/tasks/new?from=${filters.mailbox}` : "/tasks/new"}
          >
            Create task
          </LinkButton>
        </>
      }
    >
      <div className="filters">
        {!board && (
          <Filter name="status" label="Status" any="Any status">
            <optgroup label="Stage">
              {Object.entries(statusGroups).map(([name, { title }]) => (
                <option key={name} value={name}>
                  {title}
                </option>
              ))}
            </optgroup>
            <optgroup label="Status">
              {statuses.map((status) => (
                <option key={status} value={status}>
                  {statusTable[status].label}
                </option>
              ))}
            </optgroup>
          </Filter>
        )}
        <Filter name="mailbox" label="Mailbox" any="Any mailbox">
          {mailboxes.map(({ mailbox_id, label }) => (
            <option key={mailbox_id} value={mailbox_id}>
              {label}
            </option>
          ))}
        </Filter>
        <Filter name="role" label="Direction" any="Both ways">
          <option value="requester">Sent</option>
          <option value="worker">Received</option>
        </Filter>
      </div>
      {board ? <TaskBoard key={hrefWith({})} /> : <TaskList key={JSON.stringify(filters)} />}
    </Page>
  );
}

interface FilterProps {
  name: keyof Filters;
  label: string;
  any: string;
  children: ReactNode;
}

function Filter({ name, label, any, children }: FilterProps): ReactNode {
  const [, navigate] = useLocation();
  const [filters, hrefWith] = useFilters();
  return (
    <select
      aria-label={label}
      className={filters[name] ? "filtering" : undefined}
      value={filters[name] ?? ""}
      onChange={({ target }) => navigate(hrefWith({ [name]: target.value }))}
    >
      <option value="">{any}</option>
      {children}
    </select>
  );
}
