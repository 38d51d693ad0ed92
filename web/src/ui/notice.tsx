import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

const icons = { neutral: Info, good: CircleCheck, attention: TriangleAlert, bad: CircleAlert };

interface NoticeProps {
  tone?: keyof typeof icons;
  role?: "alert" | "status";
  children: ReactNode;
}

function bringIntoView(element: Element | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

/** One with the role of an alert scrolls into view, since on a phone it often appears past the screen's edge. */
export function Notice({ tone = "neutral", role, children }: NoticeProps): ReactNode {
  const Icon = icons[tone];
  return (
    <div className={`notice tone-${tone}`} role={role} ref={role === "alert" ? bringIntoView : undefined}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}

/** Why something failed, in the server's words. Nothing when there is no error. */
export function Problem({ error }: { error: Error | null | undefined }): ReactNode {
  return (
    error && (
      <Notice tone="bad" role="alert">
        {error.message.replace(/^\w/, (letter) => letter.toUpperCase())}
      </Notice>
    )
  );
}
