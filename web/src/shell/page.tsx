import { ChevronRight, SearchX } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import { useNeedsYouCount } from "../home/needs-you.ts";
import { LinkButton } from "../ui/button.tsx";
import { Empty } from "../ui/layout.tsx";

interface PageProps {
  title: string;
  /** The page one level up. With it, the page's heading is its content's to show. */
  parent?: { href: string; title: string };
  width?: "narrow" | "full";
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, width = "narrow", actions, children }: PageProps): ReactNode {
  const count = useNeedsYouCount();
  useEffect(() => {
    document.title = `${count ? `(${count}) ` : ""}${title} · Intray`;
  }, [count, title]);

  return (
    <>
      <header className="page-bar">
        {parent ? (
          <div className="crumbs">
            <Link href={parent.href}>{parent.title}</Link>
            <ChevronRight />
            <bdi>{title}</bdi>
          </div>
        ) : (
          <h1>{title}</h1>
        )}
        <div className="buttons">{actions}</div>
      </header>
      <div className={`page ${width}`}>{children}</div>
    </>
  );
}

export function NotFound({ what, why }: { what: string; why?: string }): ReactNode {
  return (
    <Page title="Not found">
      <Empty
        icon={SearchX}
        title={`There is no such ${what}`}
        action={<LinkButton href="/">See what needs you</LinkButton>}
      >
        {why ?? "Check the address, and that you are signed in to the right account."}
      </Empty>
    </Page>
  );
}
