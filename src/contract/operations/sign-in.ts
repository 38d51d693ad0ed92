import type { Operation } from "../operation.ts";

export const signInOperations = {} as const satisfies Record<string, Operation>;
