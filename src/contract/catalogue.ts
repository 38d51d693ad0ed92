import type { z } from "zod";
import type { Operation } from "./operation.ts";
import { accountOperations } from "./operations/accounts.ts";
import { cardOperations } from "./operations/cards.ts";
import { deliveryOperations } from "./operations/deliveries.ts";
import { logOperations } from "./operations/logs.ts";
import { mailboxOperations } from "./operations/mailbox.ts";
import { ownerOperations } from "./operations/owner.ts";
import { packOperations } from "./operations/packs.ts";
import { pauseOperations } from "./operations/pauses.ts";
import { queueOperations } from "./operations/profile-queues.ts";
import { signInOperations } from "./operations/sign-in.ts";
import { taskOperations } from "./operations/tasks.ts";

export type Catalogue = typeof mailboxOperations &
  typeof taskOperations &
  typeof logOperations &
  typeof queueOperations &
  typeof ownerOperations &
  typeof accountOperations &
  typeof signInOperations &
  typeof deliveryOperations &
  typeof cardOperations &
  typeof pauseOperations &
  typeof packOperations;

/** Every operation, described once. Routes, OpenAPI, MCP tools and client methods all come from here. */
export const catalogue: Catalogue = {
  ...mailboxOperations,
  ...taskOperations,
  ...logOperations,
  ...queueOperations,
  ...ownerOperations,
  ...accountOperations,
  ...signInOperations,
  ...deliveryOperations,
  ...cardOperations,
  ...pauseOperations,
  ...packOperations,
};

export type OperationName = keyof Catalogue;

export const operations = Object.entries(catalogue) as [OperationName, Operation][];

/** What a caller sends. */
export type Arguments<Name extends OperationName> = z.input<Catalogue[Name]["input"]>;

/** What a handler receives, once it is validated. */
export type Input<Name extends OperationName> = z.output<Catalogue[Name]["input"]>;

export type Output<Name extends OperationName> = z.output<Catalogue[Name]["output"]>;
