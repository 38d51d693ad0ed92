import type { Input } from "../../contract/catalogue.ts";
import { IntrayError, invalidArgument } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import type { Passkeys } from "../../contract/operations/sign-in.ts";
import { checkProposal } from "../../core/guards.ts";
import type { Connection, Transaction } from "../../store/engines/engine.ts";
import {
  erasePasskey,
  isKnownPasskey,
  passkeysOf,
  requiresPasskey,
  useNonce,
  writeRule,
} from "../../store/sign-in/passkeys.ts";
import { readPasswordHash } from "../../store/sign-in/sessions.ts";
import type { Person } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import type { Services } from "../services.ts";
import { readTask } from "../tasks/reads.ts";
import { isoTime } from "../time/iso-time.ts";
import { countAttempt } from "./attempts.ts";
import {
  decisionStatement,
  passkeyNeeded,
  passkeyRefused,
  passkeySite,
  type Statement,
} from "./statements.ts";

const mostPasskeys = 20;

/** Loaded by the first person to use a passkey. */
export const webauthn = (): Promise<typeof import("./webauthn.ts")> => import("./webauthn.ts");

async function describe({ url }: Services, connection: Connection, { id }: Person): Promise<Passkeys> {
  return {
    origin: passkeySite(url).origin,
    required: await requiresPasskey(connection, id),
    passkeys: (await passkeysOf(connection, id)).map((passkey) => ({
      passkey_id: passkey.id,
      name: passkey.name,
      created_at: passkey.createdAt,
    })),
  };
}

async function checkPassword(services: Services, person: Person, password: string): Promise<void> {
  countAttempt(services, "password", person.id);
  const { verifyPassword } = await import("better-auth/crypto");
  const hash = await readPasswordHash(services.store, "user.id", person.id);
  if (hash && (await verifyPassword({ hash, password }))) return;
  throw new IntrayError("forbidden", "That password is wrong.", { field: "password" });
}

interface Proof {
  statement: Statement;
  assertion?: Record<string, unknown>;
  password?: string;
}

/** Changes a person's passkeys. A cookie is never enough, and while passkeys are required nor is the password. */
async function changePasskeys(
  services: Services,
  person: Person,
  { statement, assertion, password }: Proof,
  change: (transaction: Transaction, before: Passkeys) => Promise<void>,
): Promise<Passkeys> {
  const { store, commits, url } = services;
  const signed =
    assertion && (await (await webauthn()).checkAssertion(services, person, statement, assertion));
  if (!signed) {
    if (await requiresPasskey(store, person.id)) throw passkeyNeeded(url);
    if (!password) throw new IntrayError("forbidden", "Confirm with your password.", { field: "password" });
    await checkPassword(services, person, password);
  }
  return commits.transact(person, async (transaction) => {
    // The rule or the passkeys may have changed while the proof was being checked.
    const before = await describe(services, transaction, person);
    if (!signed && before.required) throw passkeyNeeded(url);
    if (
      signed &&
      !(has(before, signed.signature.passkey_id) && (await useNonce(transaction, signed.nonce)))
    ) {
      throw passkeyRefused("assertion");
    }
    await change(transaction, before);
    return describe(services, transaction, person);
  });
}

function has({ passkeys }: Passkeys, id: string): boolean {
  return passkeys.some(({ passkey_id }) => passkey_id === id);
}

async function statementFor(
  services: Services,
  person: Person,
  input: Input<"challenge_passkey">,
): Promise<Statement> {
  const { action } = input;
  const given = (name: "task_id" | "approval_id" | "decision" | "passkey_id"): string => {
    const value = input[name];
    if (value === undefined) throw invalidArgument(name, `is required with ${action}.`);
    return value;
  };
  if (action === "remove") return [action, given("passkey_id")];
  if (action !== "decide") return [action];
  const task = await readTask(services, person, given("task_id"));
  checkProposal(task, { action: "approve", approvalId: given("approval_id") });
  return decisionStatement(task, given("decision"), input.note);
}

export const passkeyHandlers = {
  get_passkey_site: async ({ url }) => ({ origin: passkeySite(url).origin }),

  list_passkeys: (services, _, { caller }) => describe(services, services.store, caller),

  start_passkey: async (services, _, { caller }) => ({
    options: await (await webauthn()).creationOptions(services, caller),
  }),

  async challenge_passkey(services, input, { caller }) {
    const statement = await statementFor(services, caller, input);
    return { options: await (await webauthn()).requestOptions(services, caller, statement) };
  },

  async add_passkey(services, { name, credential, ...proof }, { caller }) {
    const { passkey, nonce } = await (await webauthn()).checkCreation(services, caller, credential);
    return changePasskeys(services, caller, { ...proof, statement: ["add"] }, async (transaction, before) => {
      if (!(await useNonce(transaction, nonce))) throw passkeyRefused("credential");
      if (await isKnownPasskey(transaction, passkey.credentialID)) {
        throw invalidArgument("credential", "has been added already.");
      }
      if (before.passkeys.length >= mostPasskeys) {
        throw new IntrayError("forbidden", `An account can have ${mostPasskeys} passkeys. Remove one first.`);
      }
      const now = services.clock.now();
      await transaction.insert("passkey", [
        { ...passkey, id: newId(now), userId: caller.id, name, createdAt: isoTime(now) },
      ]);
    });
  },

  remove_passkey: (services, { passkey_id, ...proof }, { caller }) =>
    changePasskeys(
      services,
      caller,
      { ...proof, statement: ["remove", passkey_id] },
      (transaction, before) => {
        if (!has(before, passkey_id)) throw new IntrayError("not_found", "You have no passkey with that id.");
        if (before.required && before.passkeys.length === 1) {
          throw new IntrayError(
            "forbidden",
            "Decisions need this passkey. Add another, or stop requiring one.",
          );
        }
        return erasePasskey(transaction, passkey_id);
      },
    ),

  async require_passkey(services, { required, assertion }, { caller }) {
    // Even to switch it on, which shows that the person can still decide afterwards.
    if (!assertion) throw passkeyNeeded(services.url);
    const statement: Statement = [required ? "require" : "stop_requiring"];
    return changePasskeys(services, caller, { assertion, statement }, (transaction) =>
      writeRule(transaction, caller.id, required),
    );
  },
} satisfies Partial<Handlers>;
