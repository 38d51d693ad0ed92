import { useState, useSyncExternalStore } from "react";

const calmAfterMs = 700;
const listeners = new Set<() => void>();
let reaching = false;
let timer: ReturnType<typeof setTimeout>;

function setReaching(value: boolean): void {
  if (reaching === value) return;
  reaching = value;
  for (const listener of listeners) listener();
}

function onPointer({ target, buttons }: PointerEvent): void {
  clearTimeout(timer);
  setReaching(target instanceof Element && target.closest(".steady") !== null);
  if (buttons === 0) timer = setTimeout(() => setReaching(false), calmAfterMs);
}

for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel"] as const) {
  window.addEventListener(type, onPointer, { passive: true });
}

/** Lets held data through, because a person has acted and wants to see what came of it. */
export function release(): void {
  setReaching(false);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Holds back new data while a finger or a moving pointer is inside an element of class `steady`. */
export function useSteady<Value>(value: Value): Value {
  const hold = useSyncExternalStore(subscribe, () => reaching);
  const [shown, setShown] = useState(value);
  if (shown !== value && (!hold || shown === undefined)) setShown(value);
  return shown;
}
