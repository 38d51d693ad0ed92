import { createContext, type ReactNode, use, useCallback, useMemo, useSyncExternalStore } from "react";

const SubjectPath = createContext("");

/**
 * Says what the controls inside it act on: an account, one of its tasks, one proposal of that task. Subjects nest.
 * Nothing passes from one subject to the next. Drafts are stored under the subject's path, and when `id` changes
 * React builds the children anew, which closes their dialogs and disarms their buttons.
 */
export function Subject({ id, children }: { id: string; children: ReactNode }): ReactNode {
  const path = `${use(SubjectPath)}${encodeURIComponent(id)}/`;
  return (
    <SubjectPath key={path} value={path}>
      {children}
    </SubjectPath>
  );
}

const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function store(path: string, draft: unknown): void {
  if (draft === undefined) sessionStorage.removeItem(path);
  else sessionStorage.setItem(path, JSON.stringify(draft));
  for (const listener of listeners) listener();
}

/** Changes some fields of the draft as it is stored now, which may be newer than the one that was rendered. */
export type Revise<Draft> = (change: Partial<Draft> | ((stored: Draft) => Partial<Draft>)) => void;

/** What a person has entered for this subject. It outlives its field, a reload and a lapsed sign-in, but not the tab. */
export function useDraft<Draft extends object>(
  blank: Draft,
): { draft: Draft; revise: Revise<Draft>; discard: () => void } {
  const path = use(SubjectPath);
  const json = useSyncExternalStore(subscribe, () => sessionStorage.getItem(path));
  const revise = useCallback<Revise<Draft>>(
    (change) => {
      const stored = parse(sessionStorage.getItem(path), blank);
      store(path, { ...stored, ...(typeof change === "function" ? change(stored) : change) });
    },
    [path, blank],
  );
  return { draft: parse(json, blank), revise, discard: () => store(path, undefined) };
}

function parse<Draft>(json: string | null, blank: Draft): Draft {
  return json === null ? blank : JSON.parse(json);
}

/** The ids of the subjects directly inside this one that have a draft, whether or not they are still shown. */
export function useDraftedSubjects(): string[] {
  const path = use(SubjectPath);
  const ids = useSyncExternalStore(subscribe, () =>
    Object.keys(sessionStorage)
      .flatMap((key) => (key.startsWith(path) && key.slice(path.length).split("/")[0]) || [])
      .sort()
      .join("/"),
  );
  return useMemo(() => (ids ? ids.split("/").map(decodeURIComponent) : []), [ids]);
}

/** Erases this tab's drafts, apart from those of the account that is given. */
export function clearDrafts(keptAccountId?: string): void {
  for (const key of Object.keys(sessionStorage)) {
    if (key.split("/")[0] !== keptAccountId) store(key, undefined);
  }
}
