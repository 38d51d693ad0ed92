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

const typingPlaces = "input, textarea, select, dialog";

export function useShortcuts(showHelp: () => void): void {
  const previous = useRef("");
  // When a field vanishes under someone who is typing, their next letters land on the page. They count as
  // typing until the person shows that they have noticed, by a press of the pointer, Tab or Escape.
  const wasTyping = useRef(false);
  const onKey = useEffectEvent(({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent) => {
    if (key === "Tab" || key === "Escape") wasTyping.current = false;
    const typing = target === document.body ? wasTyping.current : (target as Element).closest(typingPlaces);
    if (typing || ctrlKey || metaKey || altKey) return false;
    const run = key === "?" ? showHelp : (shortcuts[`${previous.current} ${key}`] ?? shortcuts[key])?.run;
    previous.current = key;
    run?.();
    return run !== undefined;
  });

  useEffect(() => {
    const listening = new AbortController();
    window.addEventListener("keydown", (event) => onKey(event) && event.preventDefault(), listening);
    const noteTyping = ({ type, target }: Event): void => {
      const element = target as Element;
      // A dialog that closes because its task has moved on hands the focus to a button that is going too.
      if (type === "focusin" && element.matches("[aria-haspopup]")) return;
      wasTyping.current = type !== "pointerdown" && element.matches("input, textarea");
    };
    for (const type of ["focusin", "input", "pointerdown"])
      window.addEventListener(type, noteTyping, listening);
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
