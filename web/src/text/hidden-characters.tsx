import type { ReactNode } from "react";
import { plural } from "../ui/format.ts";
import { Notice } from "../ui/notice.tsx";

/** Warns that a text which is to be approved holds characters that would not show. */
export function HiddenCharacters({ what, count }: { what: string; count: number }): ReactNode {
  return (
    count > 0 && (
      <Notice tone="attention">
        This {what} holds {plural(count, "invisible or direction-changing character")}, shown by code. Such
        characters can make text read differently from what it does.
      </Notice>
    )
  );
}
