import type { Operation } from "../operation.ts";

export const outboxOperations = {} as const satisfies Record<string, Operation>;
