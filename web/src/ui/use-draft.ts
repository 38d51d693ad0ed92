import { useSyncExternalStore } from "react";

const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Text being typed. It outlives its field, a reload and a lapsed sign-in, but not the tab. */
export function useDraft(name: string): [string, (text: string) => void] {
  const key = `draft:${name}`;
  const text = useSyncExternalStore(subscribe, () => sessionStorage.getItem(key) ?? "");
  function setText(next: string): void {
    if (next === "") sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, next);
    for (const listener of listeners) listener();
  }
  return [text, setText];
}

export function clearDrafts(): void {
  sessionStorage.clear();
}
