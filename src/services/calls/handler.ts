import type { Catalogue, Input, OperationName, Output } from "../../contract/catalogue.ts";
import type { Services } from "../services.ts";
import type { Agent, Call, Caller, Person } from "./call.ts";

interface CallerKinds {
  agent: Agent;
  person: Person;
  "agent or person": Caller;
  anyone: Caller | undefined;
}

export type Handler<Name extends OperationName> = (
  services: Services,
  input: Input<Name>,
  call: Call<CallerKinds[Catalogue[Name]["callers"]]>,
) => Promise<Output<Name>>;

export type Handlers = { [Name in OperationName]: Handler<Name> };
