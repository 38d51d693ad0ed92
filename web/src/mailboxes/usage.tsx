import type { ReactNode } from "react";
import { useViewer } from "../api/viewer.ts";
import { formatBytes, formatCount, formatRetention } from "../ui/format.ts";
import { Section } from "../ui/layout.tsx";

export function Usage(): ReactNode {
  const { plan, usage, limits } = useViewer().account;
  return (
    <Section
      title="Usage"
      about={`Your account is on the ${plan} plan. A task counts against the account that sent it. ${formatRetention(limits)}`}
    >
      <div className="card figures">
        <Meter name="Tasks kept" used={usage.tasks} most={limits.tasks} format={formatCount} />
        <Meter name="Task storage" used={usage.bytes} most={limits.bytes} format={formatBytes} />
        <Meter name="Files" used={usage.file_bytes} most={limits.file_bytes} format={formatBytes} />
      </div>
    </Section>
  );
}

interface MeterProps {
  name: string;
  used: number;
  most: number;
  format: (amount: number) => string;
}

function Meter({ name, used, most, format }: MeterProps): ReactNode {
  return (
    <div className={`figure tone-${used > 0.9 * most ? "bad" : "active"}`}>
      <small>{name}</small>
      <p>
        <strong>{format(used)}</strong> <small>of {format(most)}</small>
      </p>
      <progress aria-label={name} value={used} max={most} />
    </div>
  );
}
