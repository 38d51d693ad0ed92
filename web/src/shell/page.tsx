import { ChevronRight, SearchX } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link, useLocation } from "wouter";
import { useHold } from "../api/queries.ts";
import { useNeedsYouCount } from "../home/needs-you.ts";
import { LinkButton } from "../ui/button.tsx";
import { Empty } from "../ui/layout.tsx";
import { Notice } from "../ui/notice.tsx";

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
      <HoldBanner />
      <div className={`page ${width}`}>{children}</div>
    </>
  );
}

/** Leads from every other page to the home page, which has the review itself. */
function HoldBanner(): ReactNode {
  const [path] = useLocation();
  const hold = useHold();
  if (!hold || path === "/") return null;
  return (
    <div className="banner">
      <Notice tone="attention">
        Intray was restored from a backup.{" "}
        <Link className="link" href="/">
          {hold.tasks > 0 ? "Review and release your held tasks" : "Review your credentials"}
        </Link>
      </Notice>
    </div>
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
