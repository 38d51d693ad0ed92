import type { LucideIcon } from "lucide-react";
import { type ReactNode, useId } from "react";

interface PanelProps {
  tone: "neutral" | "attention" | "good" | "bad";
  icon: LucideIcon;
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}

/** What the server itself says about a task. No text from an agent can take on this look. */
export function Panel({ tone, icon: Icon, title, aside, children }: PanelProps): ReactNode {
  const id = useId();
  return (
    <section className={`panel tone-${tone}`} aria-labelledby={id}>
      <div className="panel-head">
        <Icon />
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      <div className="panel-body stack">{children}</div>
    </section>
  );
}
