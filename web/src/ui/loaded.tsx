import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Problem } from "./notice.tsx";

export function Loading(): ReactNode {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

/** In place of data that has not come: why, or that it is on its way. */
export function Awaited({ error }: { error: Error | null }): ReactNode {
  return error ? <Problem error={error} /> : <Loading />;
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}

/** Shows a query's data, and keeps showing it if a later read fails. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  return query.data === undefined ? <Awaited error={query.error} /> : children(query.data);
}
