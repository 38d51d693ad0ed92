import type { Handlers } from "../call.ts";

export const signInHandlers = {} satisfies Partial<Handlers>;
