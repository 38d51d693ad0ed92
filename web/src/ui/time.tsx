import { type ReactNode, useSyncExternalStore } from "react";
import { SECOND } from "../../../src/contract/limits.ts";
import { formatMoment, formatRelative } from "./format.ts";

const listeners = new Set<() => void>();
let ticks = 0;

setInterval(() => {
  ticks++;
  for (const listener of listeners) listener();
}, 20 * SECOND);

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The time, for a component that should render again as it passes. */
export function useNow(): number {
  useSyncExternalStore(subscribe, () => ticks);
  return Date.now();
}

export function Time({ at }: { at: string }): ReactNode {
  const time = Date.parse(at);
  return (
    <time dateTime={at} title={formatMoment(time)}>
      {formatRelative(time, useNow())}
    </time>
  );
}
