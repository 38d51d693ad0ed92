import { useQuery } from "@tanstack/react-query";
import { memo, type ReactNode } from "react";
import { Boundary } from "../ui/boundary.tsx";
import { Loading } from "../ui/loaded.tsx";
import { isDiff } from "./blocks.ts";
import { CodeBlock, Exact } from "./exact.tsx";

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

/** An agent's text at its most readable, or as it is if the Markdown parser cannot be loaded. */
export const Formatted = memo(({ text }: { text: string }): ReactNode => {
  // Not Suspense, which would hold back the text for a further 300 ms.
  const { data: Markdown, isPending } = useQuery({
    queryKey: ["markdown"],
    queryFn: async () => (await import("./markdown.tsx")).Markdown,
    staleTime: "static",
  });
  if (formatOf(text) !== "md") return <CodeBlock code={text} />;
  if (isPending) return <Loading />;
  const exact = <Exact text={text} />;
  return <Boundary fallback={exact}>{Markdown ? <Markdown text={text} /> : exact}</Boundary>;
});
