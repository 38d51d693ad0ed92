import type { ReactNode } from "react";
import { Notice } from "../ui/notice.tsx";

export function passkeysWorkHere(origin: string): boolean {
  return origin === location.origin && isSecureContext;
}

/** Why passkeys do not work on this page, if they do not, and where they do. */
export function PasskeyOrigin({ origin }: { origin: string }): ReactNode {
  if (passkeysWorkHere(origin)) return null;
  if (origin === location.origin)
    return <Notice>Browsers offer passkeys only over HTTPS or on localhost.</Notice>;
  return (
    <Notice>
      Passkeys belong to one address.{" "}
      <a className="link" href={origin + location.pathname}>
        Open this page at {origin}
      </a>{" "}
      to use them, and sign in there.
    </Notice>
  );
}
