import type { ReactNode } from "react";

/** A link that an agent wrote, with the host that it really leads to. Any other kind of address stays text. */
export function OutsideLink({ href = "", children }: { href?: string; children: ReactNode }): ReactNode {
  if (!/^https?:\/\//i.test(href) || !URL.canParse(href)) return children;
  const url = new URL(href);
  return (
    <a href={url.href} target="_blank" rel="noopener noreferrer" className="outside-link">
      <bdi>{children}</bdi> <bdi className="host">{url.host}</bdi>
    </a>
  );
}
