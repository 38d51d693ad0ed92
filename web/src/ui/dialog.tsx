import { X } from "lucide-react";
import { type ComponentProps, type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { useAction } from "../api/use-action.ts";
import { ActButton, Button } from "./button.tsx";
import { Form, type Values } from "./fields.tsx";
import { Problem } from "./notice.tsx";

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

/** Open for as long as it is rendered. The browser traps the focus and gives it back. */
export function Dialog({ title, onClose, children }: DialogProps): ReactNode {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);

  return (
    <dialog
      ref={ref}
      aria-labelledby={titleId}
      onCancel={(event) => event.target === ref.current && onClose()}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
      <div className="dialog-close">
        <Button kind="quiet" icon={X} aria-label="Close" onClick={onClose} />
      </div>
    </dialog>
  );
}

interface AskProps<Result> {
  title: string;
  /** The words on the button that acts. */
  confirm: string;
  danger?: boolean;
  run: (values: Values) => Promise<Result>;
  onDone?: (result: Result) => void;
  /** What to show once it has worked, such as a secret that appears only once. */
  outcome?: (result: Result) => ReactNode;
  children?: ReactNode;
}

export function AskDialog<Result>(props: AskProps<Result> & { onClose: () => void }): ReactNode {
  const { title, confirm, danger, run, onDone, outcome, onClose, children } = props;
  const action = useAction(run, (result) => {
    if (!outcome) onClose();
    onDone?.(result);
  });

  return (
    <Dialog title={title} onClose={onClose}>
      {action.isSuccess && outcome ? (
        <div className="stack">
          {outcome(action.data)}
          <div className="buttons end">
            <Button kind="primary" autoFocus onClick={onClose}>
              Done
            </Button>
          </div>
        </div>
      ) : (
        <Form onSend={action.mutate}>
          {children}
          <Problem error={action.error} />
          <div className="buttons end">
            <Button onClick={onClose}>Back</Button>
            <ActButton expected type="submit" kind={danger ? "danger" : "primary"} busy={action.isPending}>
              {confirm}
            </ActButton>
          </div>
        </Form>
      )}
    </Dialog>
  );
}

/**
 * A button that opens a small form, or asks whether you are sure, before it acts. The form and its action stay
 * as they were when it opened, so that news from the server cannot change what the person is confirming.
 */
export function Ask<Result>({
  button,
  ...dialog
}: AskProps<Result> & { button: ComponentProps<typeof Button> }): ReactNode {
  const [opened, setOpened] = useState<AskProps<Result>>();
  return (
    <>
      <Button {...button} aria-haspopup="dialog" onClick={() => setOpened(dialog)} />
      {opened && <AskDialog {...opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
