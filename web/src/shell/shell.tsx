import { Bot, Inbox, Keyboard, ListTodo, Settings, SquarePen, WifiOff } from "lucide-react";
import { type ReactNode, Suspense, useEffect, useRef, useState } from "react";
import { Link, useLocation } from "wouter";
import { useLiveUpdates } from "../api/live.ts";
import { useViewer } from "../api/viewer.ts";
import { useNeedsYouCount } from "../home/needs-you.ts";
import { Button } from "../ui/button.tsx";
import { Avatar, Logo } from "../ui/layout.tsx";
import { ShortcutHelp, useShortcuts } from "./shortcuts.tsx";

const places = [
  { href: "/", title: "Needs you", icon: Inbox },
  { href: "/tasks", title: "Tasks", icon: ListTodo },
  { href: "/mailboxes", title: "Mailboxes", icon: Bot },
  { href: "/settings", title: "Settings", icon: Settings },
];

const mailboxesShown = 12;

export function Shell({ children }: { children: ReactNode }): ReactNode {
  const [path] = useLocation();
  const connected = useLiveUpdates();
  const main = useRef<HTMLElement>(null);
  const [helping, setHelping] = useState(false);
  useShortcuts(() => setHelping(true));

  // biome-ignore lint/correctness/useExhaustiveDependencies: each page starts at its top, for the keyboard too
  useEffect(() => {
    window.scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [path]);

  return (
    <div className="shell">
      <Navigation path={path} onHelp={() => setHelping(true)} />
      <main ref={main} tabIndex={-1}>
        <Suspense>{children}</Suspense>
        <div role="status">
          {!connected && (
            <p className="offline">
              <WifiOff /> Reconnecting. This may be out of date.
            </p>
          )}
        </div>
        {helping && <ShortcutHelp onClose={() => setHelping(false)} />}
      </main>
    </div>
  );
}

function Navigation({ path, onHelp }: { path: string; onHelp: () => void }): ReactNode {
  const { account, mailboxes } = useViewer();
  const count = useNeedsYouCount();
  const section = `/${path.split("/")[1]}`;

  return (
    <nav className="navigation" aria-label="Main">
      <div className="navigation-top desktop-only">
        <Logo />
        <Link href="/tasks/new" className="button plain icon-only" aria-label="New task" title="New task (C)">
          <SquarePen />
        </Link>
      </div>
      {places.map(({ href, title, icon: Icon }) => (
        <Link key={href} href={href} className="place" aria-current={href === section ? "page" : undefined}>
          <Icon />
          <span>{title}</span>
          {href === "/" && count && <span className="count">{count}</span>}
        </Link>
      ))}
      <div className="navigation-mailboxes desktop-only">
        {mailboxes.length > 0 && <small>Tasks by mailbox</small>}
        {mailboxes.slice(0, mailboxesShown).map(({ mailbox_id, label }) => (
          <Link key={mailbox_id} href={`/tasks?mailbox=${mailbox_id}`} className="place">
            <Avatar name={label} />
            <span>{label}</span>
          </Link>
        ))}
      </div>
      <div className="navigation-foot desktop-only">
        <small>{account.email}</small>
        <Button kind="quiet" icon={Keyboard} aria-label="Keyboard shortcuts" onClick={onHelp} />
      </div>
    </nav>
  );
}
