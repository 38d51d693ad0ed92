import type { Plugin } from "vite";
import * as routes from "../src/contract/routes.ts";

const values = Object.entries(routes).map(
  ([name, value]) => `export const ${name} = ${JSON.stringify(value)};`,
);

/** Replaces `contract/routes.ts` with its values, so that clients start without loading any schema. */
export function inlineRoutes(): Plugin {
  return {
    name: "intray:inline-routes",
    enforce: "pre",
    load: (id) => (id.endsWith("/src/contract/routes.ts") ? values.join("\n") : undefined),
  };
}
