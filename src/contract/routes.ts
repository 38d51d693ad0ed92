import { type OperationName, operations } from "./catalogue.ts";
import type { Method, Repeat } from "./operation.ts";

export interface Route {
  method: Method;
  /** With `{name}` where an argument goes. */
  path: string;
  repeat: Repeat;
}

/**
 * All that a client needs from the catalogue. The build replaces this module with its value, so that
 * the command line and the website start without loading any schema.
 */
export const routes = Object.fromEntries(
  operations.map(([name, { route, repeat }]) => {
    const [method, path] = route.split(" ");
    return [name, { method, path, repeat }];
  }),
) as Record<OperationName, Route>;
