import type { LucideIcon } from "lucide-react";
import { type ComponentProps, createContext, type ReactNode, use, useRef } from "react";
import { Link } from "wouter";
import { useArmed } from "./use-armed.ts";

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

/** True around a subject that cannot be acted on yet, such as a proposal that the person has not asked to see. */
export const Locked = createContext(false);

interface ActButtonProps extends ButtonProps {
  /** The person opened what holds this button, so it does not take them by surprise. */
  expected?: boolean;
}

const surpriseMs = 500;

/** A button whose press cannot be taken back. It ignores presses that cannot have been meant for it. */
export function ActButton(props: ActButtonProps): ReactNode {
  return use(Locked) && !props.expected ? (
    <ArmingButton key="locked" {...props} busy />
  ) : (
    <ArmingButton {...props} />
  );
}

function ArmingButton({ expected, busy, ...rest }: ActButtonProps): ReactNode {
  const ref = useRef<HTMLButtonElement>(null);
  const armed = useArmed(ref, expected ? 0 : surpriseMs);
  return <Button {...rest} ref={ref} busy={busy || !armed} />;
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
