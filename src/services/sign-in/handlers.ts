import { connectionHandlers } from "./connections.ts";

export const signInHandlers = { ...connectionHandlers };
