import { useEffect, useState } from "react";

const armingMs = 500;

/** False for a moment after something appears, so that a tap meant for what was there before cannot land on it. */
export function useArmed(subject: string | number | undefined): boolean {
  const [armedFor, setArmedFor] = useState<typeof subject>();
  useEffect(() => {
    const timer = setTimeout(() => setArmedFor(subject), armingMs);
    return () => clearTimeout(timer);
  }, [subject]);
  return subject !== undefined && armedFor === subject;
}
