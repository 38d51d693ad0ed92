import { type RefObject, useLayoutEffect, useState } from "react";
import { SECOND } from "../../../src/contract/limits.ts";

/** How long after a press another on the same spot may still be meant for what was there before. */
const repeatWindow = 2 * SECOND;

/** A finger does not land on the same pixel twice. */
export const fingerRadius = 24;

let press = { x: Number.NaN, y: Number.NaN, time: Number.NEGATIVE_INFINITY };

window.addEventListener(
  "pointerdown",
  ({ clientX, clientY }) => {
    press = { x: clientX, y: clientY, time: performance.now() };
  },
  { capture: true, passive: true },
);

/** How far down the screen the latest press was. NaN if there has been none. */
export function lastPressY(): number {
  return press.y;
}

function isUnderLastPress(element: Element): boolean {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const within = (value: number, from: number, to: number): boolean =>
    value > from - fingerRadius && value < to + fingerRadius;
  return within(press.x, left, right) && within(press.y, top, bottom);
}

/**
 * False for `pauseMs` after an element appears, and for longer if it appears where the person has just pressed,
 * so that a press that was meant for something else cannot land on it.
 */
export function useArmed(element: RefObject<Element | null>, pauseMs: number): boolean {
  const [armed, setArmed] = useState(false);
  useLayoutEffect(() => {
    let timer: ReturnType<typeof setTimeout>;
    // By the next frame a dialog has opened and a new page has scrolled, so the element is where it will be seen.
    const frame = requestAnimationFrame(() => {
      const underFinger = element.current && isUnderLastPress(element.current);
      const repeatMs = underFinger ? press.time + repeatWindow - performance.now() : 0;
      timer = setTimeout(() => setArmed(true), Math.max(pauseMs, repeatMs));
    });
    return () => {
      cancelAnimationFrame(frame);
      clearTimeout(timer);
    };
  }, [element, pauseMs]);
  return armed;
}
