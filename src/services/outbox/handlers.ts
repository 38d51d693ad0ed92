import type { Handlers } from "../call.ts";

export const outboxHandlers = {} satisfies Partial<Handlers>;
