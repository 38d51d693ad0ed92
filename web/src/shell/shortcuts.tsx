import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import { navigate } from "wouter/use-browser-location";
import { Dialog } from "../ui/dialog.tsx";

function focusRow(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const next = rows.indexOf(document.activeElement as HTMLElement) + step;
  rows[Math.min(Math.max(next, 0), rows.length - 1)]?.focus();
}

/** No key approves or declines: a decision should never be a slip of the hand. */
const shortcuts: Record<string, { does: string; run?: () => void }> = {
  j: { does: "Next in the list", run: () => focusRow(1) },
  k: { does: "Previous in the list", run: () => focusRow(-1) },
  Enter: { does: "Open" },
  u: { does: "Go back", run: () => history.back() },
  c: { does: "Create a task", run: () => navigate("/tasks/new") },
  "g i": { does: "Go to Needs you", run: () => navigate("/") },
  "g t": { does: "Go to the task list", run: () => navigate("/tasks") },
  "g b": { does: "Go to the board", run: () => navigate("/tasks?view=board") },
  "g m": { does: "Go to mailboxes", run: () => navigate("/mailboxes") },
  "g s": { does: "Go to settings", run: () => navigate("/settings") },
  "?": { does: "Show these shortcuts" },
};

export function useShortcuts(showHelp: () => void): void {
  const previous = useRef("");
  const onKey = useEffectEvent(({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent) => {
    const typing = (target as Element).closest("input, textarea, select, dialog");
    if (typing || ctrlKey || metaKey || altKey) return false;
    const run = key === "?" ? showHelp : (shortcuts[`${previous.current} ${key}`] ?? shortcuts[key])?.run;
    previous.current = key;
    run?.();
    return run !== undefined;
  });

  useEffect(() => {
    const listening = new AbortController();
    window.addEventListener("keydown", (event) => onKey(event) && event.preventDefault(), listening);
    return () => listening.abort();
  }, []);
}

export function ShortcutHelp({ onClose }: { onClose: () => void }): ReactNode {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl className="shortcuts">
        {Object.entries(shortcuts).map(([keys, { does }]) => (
          <div key={keys}>
            <dt>{does}</dt>
            <dd>
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
