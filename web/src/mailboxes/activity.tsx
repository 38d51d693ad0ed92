import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Output } from "../../../src/contract/catalogue.ts";
import { SECOND } from "../../../src/contract/limits.ts";
import { api } from "../api/client.ts";
import { formatCount, formatDuration, plural } from "../ui/format.ts";
import { Section } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";

type Day = Output<"get_activity">["days"][number];

export function Activity(): ReactNode {
  const activity = useQuery({ queryKey: ["activity"], queryFn: () => api.getActivity() });
  return (
    <Section title="The last 30 days">
      <Loaded query={activity}>{({ days }) => <Figures days={days} />}</Loaded>
    </Section>
  );
}

const waitOn = (day: Day): number => (day.mean_seconds_to_decide ?? 0) * SECOND;

function Figures({ days }: { days: Day[] }): ReactNode {
  const total = (of: (day: Day) => number): number => days.reduce((sum, day) => sum + of(day), 0);
  const decisions = total((day) => day.decisions);
  return (
    <div className="card figures">
      <div className="figure tone-active">
        <small>Tasks</small>
        <p>
          <strong>{formatCount(total((day) => day.created))}</strong>{" "}
          <small>
            sent, {formatCount(total((day) => day.completed))} completed,{" "}
            {formatCount(total((day) => day.failed))} failed
          </small>
        </p>
        <Bars name="Tasks sent each day" days={days} of={(day) => day.created} format={formatCount} />
      </div>
      <div className="figure tone-attention">
        <small>Time to decision</small>
        <p>
          <strong>
            {decisions > 0 ? formatDuration(total((day) => waitOn(day) * day.decisions) / decisions) : "–"}
          </strong>{" "}
          <small>
            {decisions > 0 ? `on average, over ${plural(decisions, "decision")}` : "no decisions yet"}
          </small>
        </p>
        <Bars name="Average time to decision each day" days={days} of={waitOn} format={formatDuration} />
      </div>
    </div>
  );
}

interface BarsProps {
  name: string;
  days: Day[];
  of: (day: Day) => number;
  format: (amount: number) => string;
}

function Bars({ name, days, of, format }: BarsProps): ReactNode {
  const tallest = Math.max(...days.map(of), 1);
  return (
    <div className="bars" role="img" aria-label={name}>
      {days.map((day) => (
        <span
          key={day.date}
          className={of(day) > 0 ? undefined : "none"}
          title={`${day.date}: ${format(of(day))}`}
          style={{ height: `${(100 * of(day)) / tallest}%` }}
        />
      ))}
    </div>
  );
}
