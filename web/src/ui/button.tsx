import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "wouter";

interface Look {
  kind?: "primary" | "plain" | "quiet" | "danger";
  icon?: LucideIcon;
}

interface ButtonProps extends Look, ComponentProps<"button"> {
  /** Ignores presses without giving up the keyboard's focus, as `disabled` would. */
  busy?: boolean;
}

export function Button({
  kind = "plain",
  icon: Icon,
  busy,
  children,
  onClick,
  ...rest
}: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={`button ${kind}${children ? "" : " icon-only"}`}
      aria-disabled={busy || undefined}
      title={rest["aria-label"]}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}

interface LinkButtonProps extends Look {
  href: string;
  children: ReactNode;
}

export function LinkButton({ kind = "plain", icon: Icon, href, children }: LinkButtonProps): ReactNode {
  return (
    <Link href={href} className={`button ${kind}`}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}
