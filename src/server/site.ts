import type { FastifyInstance } from "fastify";
import type { Runtime } from "../services/runtime.ts";
import type { ServerOptions } from "./options.ts";
import type { SignIn } from "./sign-in/sign-in.ts";

/** What each adapter is given to add its routes with. */
export interface Site {
  app: FastifyInstance;
  services: Runtime;
  signIn: SignIn;
  options: ServerOptions;
}
