import type { Server } from "@modelcontextprotocol/server";
import type { Agent, Call } from "../../services/call.ts";
import type { Services } from "../../services/services.ts";

export const eventCapabilities = {};

export function addEvents(_server: Server, _services: Services, _call: Call<Agent>): void {}
