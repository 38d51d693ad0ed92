import { objectBody } from "../http/calls.ts";
import type { Binding } from "./binding.ts";
import { methods } from "./methods.ts";

/** The HTTP+JSON binding. The path's arguments are named as the method's are. */
export function rest(method: keyof typeof methods): Binding {
  return {
    contentType: "application/a2a+json",
    versions: ["1.0"],
    open(request) {
      const params = { ...(request.query as object), ...objectBody(request), ...(request.params as object) };
      return (scope) => methods[method](scope, params);
    },
    result: (result) => result,
    error: ({ rest: { status, error } }) => ({ status, body: { error } }),
  };
}
