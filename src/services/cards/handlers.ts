import type { Handlers } from "../call.ts";

export const cardHandlers = {} satisfies Partial<Handlers>;
