import type { LucideIcon } from "lucide-react";
import { type CSSProperties, type ReactNode, useId } from "react";

interface SectionProps {
  title: string;
  count?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Section({ title, count, about, actions, children }: SectionProps): ReactNode {
  const id = useId();
  return (
    <section className="section" aria-labelledby={id}>
      <div className="section-head">
        <h2 id={id}>{title}</h2>
        {count !== undefined && <span className="section-count">{count}</span>}
        {actions && <div className="buttons">{actions}</div>}
      </div>
      {about && <p className="section-about">{about}</p>}
      {children}
    </section>
  );
}

interface ItemProps {
  icon?: ReactNode;
  title: ReactNode;
  detail?: ReactNode;
  children?: ReactNode;
}

/** One line of a card: what it is on the left, what you can do with it on the right. */
export function Item({ icon, title, detail, children }: ItemProps): ReactNode {
  return (
    <div className="item">
      {icon}
      <div className="item-text">
        <span>{title}</span>
        {detail && <small>{detail}</small>}
      </div>
      {children && <div className="buttons">{children}</div>}
    </div>
  );
}

/** A card of items, or a sentence that says what would be here. */
export function Items({ empty, children }: { empty: ReactNode; children: ReactNode[] }): ReactNode {
  return <div className="card">{children.length > 0 ? children : <p className="item muted">{empty}</p>}</div>;
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon />
      </span>
      <h2>{title}</h2>
      <p>{children}</p>
      {action}
    </div>
  );
}

/** A mailbox's initial on a colour that its name picks. */
export function Avatar({ name }: { name: string }): ReactNode {
  const letters = [...name];
  const hue = letters.reduce((sum, letter) => (sum * 43 + (letter.codePointAt(0) ?? 0)) % 359, 0);
  const style = { "--hue": hue } as CSSProperties;
  return <span className="avatar" style={style} aria-hidden data-initial={letters[0]?.toUpperCase()} />;
}

export function Logo(): ReactNode {
  return (
    <span className="logo">
      <img src="/icon.svg" alt="" width={24} height={24} />
      Intray
    </span>
  );
}
