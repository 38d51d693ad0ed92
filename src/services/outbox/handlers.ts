import { alertHandlers } from "./alert-channels.ts";
import { webhookHandlers } from "./webhooks.ts";

export const outboxHandlers = { ...webhookHandlers, ...alertHandlers };
