import type { FastifyInstance } from "fastify";
import type { Services } from "../services/services.ts";
import type { ServerOptions } from "./options.ts";
import type { SignIn } from "./sign-in/index.ts";

/** What each adapter is given to add its routes with. */
export interface Site {
  app: FastifyInstance;
  services: Services;
  signIn: SignIn;
  options: ServerOptions;
}

/** Makes a value on first use. Heavy libraries load this way, so that the server starts fast and small. */
export function lazily<Value>(make: () => Promise<Value>): () => Promise<Value> {
  let made: Promise<Value> | undefined;
  return () => {
    made ??= make().catch((error: unknown) => {
      made = undefined;
      throw error;
    });
    return made;
  };
}
