import { type ReactNode, useState } from "react";
import { useViewer } from "../api/viewer.ts";
import { Button } from "../ui/button.tsx";
import { Notice } from "../ui/notice.tsx";
import { Time } from "../ui/time.tsx";

const key = "password-reset-seen";

/** Whoever can write to the data folder can reset a password, so its owner is always told. */
export function PasswordReset(): ReactNode {
  const resetAt = useViewer().account.password_reset_at;
  const [seen, setSeen] = useState(() => localStorage.getItem(key));
  if (!resetAt || resetAt === seen) return null;
  return (
    <Notice tone="attention" role="alert">
      <p>
        Your password was reset from the server's command line <Time at={resetAt} />. If you did not ask for
        that, someone else can write to the server's data and may have acted as you.
      </p>
      <Button
        onClick={() => {
          localStorage.setItem(key, resetAt);
          setSeen(resetAt);
        }}
      >
        I know about this
      </Button>
    </Notice>
  );
}
