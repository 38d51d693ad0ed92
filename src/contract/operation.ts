import type { z } from "zod";

export type Method = "GET" | "POST" | "PATCH" | "DELETE";

/** An agent sends a mailbox's token; a person sends the website's cookie. */
export type Callers = "agent" | "person" | "agent or person" | "anyone";

/** What a second, identical call does, which tells a client whether it may retry after a lost reply. */
export type Repeat = "reads" | "harmless" | "acts again" | { keyedBy: "request_key" | "requestKey" };

export interface Operation {
  route: `${Method} /${string}`;
  callers: Callers;
  repeat: Repeat;
  /** Offered as an MCP tool. */
  tool?: true;
  /** Arguments that only programs send. The tool accepts them, but its schema spares every model from reading them. */
  forPrograms?: readonly string[];
  description: string;
  input: z.ZodObject;
  output: z.ZodType;
}

export const keyed = { keyedBy: "request_key" } as const;

export interface Route {
  method: Method;
  /** With `{name}` where an argument goes. */
  path: string;
  repeat: Repeat;
}

export function routeOf({ route, repeat }: Operation): Route {
  const [method, path] = route.split(" ") as [Method, string];
  return { method, path, repeat };
}
