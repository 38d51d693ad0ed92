import type { Plugin } from "vite";
import { routes } from "../src/contract/routes.ts";

/** Replaces `contract/routes.ts` with its value, so that clients start without loading any schema. */
export function inlineRoutes(): Plugin {
  return {
    name: "intray:inline-routes",
    enforce: "pre",
    load: (id) =>
      id.endsWith("/src/contract/routes.ts") ? `export const routes = ${JSON.stringify(routes)};` : undefined,
  };
}
