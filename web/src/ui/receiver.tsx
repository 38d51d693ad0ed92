import type { ReactNode } from "react";
import { useAction } from "../api/use-action.ts";
import { Plain } from "../text/plain.tsx";
import { Button } from "./button.tsx";
import { Ask } from "./dialog.tsx";
import { Item } from "./layout.tsx";
import { Time } from "./time.tsx";

interface Health {
  last_accepted_at: string | null;
  failing_since: string | null;
  error: string | null;
}

interface ReceiverProps {
  icon: ReactNode;
  name: string;
  health: Health;
  /** What stops when it is removed. */
  loss: string;
  test: () => Promise<{ accepted: boolean; error: string | null }>;
  remove: () => Promise<unknown>;
}

/** Somewhere that Intray sends news, whether a webhook or a phone: how it is doing, a test, and removal. */
export function Receiver({ icon, name, health, loss, test, remove }: ReceiverProps): ReactNode {
  const trial = useAction(test);
  const failure = trial.error?.message ?? (trial.data?.accepted === false && (trial.data.error ?? "refused"));
  const detail = (
    <span role="status">
      {failure ? (
        <span className="failing">The test failed: {failure}</span>
      ) : trial.data ? (
        "The test was accepted."
      ) : (
        <HealthLine {...health} />
      )}
    </span>
  );
  return (
    <Item icon={icon} title={<Plain text={name} />} detail={detail}>
      <Button kind="quiet" busy={trial.isPending} onClick={() => trial.mutate()}>
        Send a test
      </Button>
      <Ask
        button={{ kind: "quiet", children: "Remove" }}
        title="Remove this?"
        confirm="Remove"
        danger
        run={remove}
      >
        <p className="muted">
          <Plain text={name} /> {loss}
        </p>
      </Ask>
    </Item>
  );
}

function HealthLine({ last_accepted_at, failing_since, error }: Health): ReactNode {
  if (failing_since) {
    return (
      <span className="failing">
        Began failing <Time at={failing_since} />: {error}
      </span>
    );
  }
  if (!last_accepted_at) return "Nothing sent yet";
  return (
    <>
      Last accepted <Time at={last_accepted_at} />
    </>
  );
}
