import { lazy, memo, type ReactNode, Suspense } from "react";
import { Boundary } from "../ui/boundary.tsx";
import { isDiff } from "./blocks.ts";
import { CodeBlock, Exact } from "./exact.tsx";

const Markdown = lazy(() => import("./markdown.tsx"));

function isJson(text: string): boolean {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

export function formatOf(text: string): "diff" | "json" | "md" {
  if (isDiff(text)) return "diff";
  return isJson(text) ? "json" : "md";
}

/** An agent's text at its most readable. It shows as it is until the Markdown parser loads, or if that fails. */
export const Formatted = memo(({ text }: { text: string }): ReactNode => {
  if (formatOf(text) !== "md") return <CodeBlock code={text} />;
  const exact = <Exact text={text} />;
  return (
    <Boundary fallback={exact}>
      <Suspense fallback={exact}>
        <Markdown text={text} />
      </Suspense>
    </Boundary>
  );
});
