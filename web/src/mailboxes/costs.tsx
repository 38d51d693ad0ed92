import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Output } from "../../../src/contract/catalogue.ts";
import type { Usage } from "../../../src/contract/task.ts";
import { api } from "../api/client.ts";
import { useViewer } from "../api/viewer.ts";
import { Choice } from "../ui/fields.tsx";
import { formatCount, formatDollars } from "../ui/format.ts";
import { Section } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";

type Cost = Output<"get_costs">["costs"][number];

const groupings = { date: "By day", mailbox_id: "By agent" };
type Grouping = keyof typeof groupings;

const columns: { name: string; field: keyof Usage; format: (amount: number) => string }[] = [
  { name: "Tokens in", field: "input_tokens", format: formatCount },
  { name: "Tokens out", field: "output_tokens", format: formatCount },
  { name: "Cost", field: "cost_usd", format: formatDollars },
];

export function Costs(): ReactNode {
  const query = useQuery({ queryKey: ["costs"], queryFn: () => api.getCosts() });
  const [grouping, setGrouping] = useState<Grouping>("date");
  if (query.data?.costs.length === 0) return null;
  return (
    <Section
      title="Cost"
      about="What your agents reported in the last 30 days (UTC). A dash means that they reported nothing."
      actions={<Choice label="Total the cost" options={groupings} value={grouping} onChange={setGrouping} />}
    >
      <Loaded query={query}>{({ costs }) => <Totals costs={costs} grouping={grouping} />}</Loaded>
    </Section>
  );
}

function Totals({ costs, grouping }: { costs: Cost[]; grouping: Grouping }): ReactNode {
  const { nameOf } = useViewer();
  const newestFirst = costs.toSorted((one, other) => other.date.localeCompare(one.date));
  const byDay = grouping === "date";
  return (
    <div className="card">
      <table className="costs">
        <thead>
          <tr>
            <th scope="col">{byDay ? "Day" : "Agent"}</th>
            {columns.map(({ name }) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {[...Map.groupBy(newestFirst, (cost) => cost[grouping])].map(([key, group]) => (
            <Total key={key} name={byDay ? key : nameOf(key)} costs={group} />
          ))}
        </tbody>
        <tfoot>
          <Total name="Total" costs={costs} />
        </tfoot>
      </table>
    </div>
  );
}

function Total({ name, costs }: { name: string; costs: Cost[] }): ReactNode {
  return (
    <tr>
      <th scope="row">
        <bdi>{name}</bdi>
      </th>
      {columns.map(({ field, format }) => {
        const reported = costs.flatMap((cost) => cost[field] ?? []);
        return (
          <td key={field}>{reported.length > 0 ? format(reported.reduce((sum, one) => sum + one)) : "–"}</td>
        );
      })}
    </tr>
  );
}
