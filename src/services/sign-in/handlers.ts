import { connectionHandlers } from "./connections.ts";
import { connectorHandlers } from "./connectors.ts";
import { passkeyHandlers } from "./passkeys.ts";

export const signInHandlers = { ...connectionHandlers, ...connectorHandlers, ...passkeyHandlers };
