import type { Operation } from "../operation.ts";

export const cardOperations = {} as const satisfies Record<string, Operation>;
