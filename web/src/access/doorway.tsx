import { type ReactNode, useEffect } from "react";
import { Logo } from "../ui/layout.tsx";

interface DoorwayProps {
  title: string;
  about?: ReactNode;
  children?: ReactNode;
}

/** A page with one job and no navigation: signing in, or letting an agent in. */
export function Doorway({ title, about, children }: DoorwayProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Intray`;
  }, [title]);

  return (
    <main className="doorway">
      <Logo />
      <div className="doorway-card stack">
        <header>
          <h1>{title}</h1>
          {about && <p className="muted">{about}</p>}
        </header>
        {children}
      </div>
    </main>
  );
}
