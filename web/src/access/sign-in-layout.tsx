import { type ReactNode, useEffect } from "react";
import { Logo } from "../ui/layout.tsx";

interface SignInLayoutProps {
  title: string;
  about?: ReactNode;
  children?: ReactNode;
}

/** A page with one job and no navigation: signing in, or letting an agent in. */
export function SignInLayout({ title, about, children }: SignInLayoutProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Intray`;
  }, [title]);

  return (
    <main className="sign-in-layout">
      <Logo />
      <div className="sign-in-layout-card stack">
        <header>
          <h1>{title}</h1>
          {about && <p className="muted">{about}</p>}
        </header>
        {children}
      </div>
    </main>
  );
}
