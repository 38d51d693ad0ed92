import type { Input } from "../../contract/catalogue.ts";
import { IntrayError } from "../../contract/errors.ts";
import type { Signature } from "../../contract/task.ts";
import type { Task } from "../../core/task.ts";
import { requiresPasskey } from "../../store/sign-in/passkeys.ts";
import type { Person } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import type { Services } from "../services.ts";
import { webauthn } from "../sign-in/passkeys.ts";
import { decisionStatement, passkeyNeeded } from "../sign-in/statements.ts";
import { readTask } from "./reads.ts";
import { writtenView } from "./views.ts";
import { commandTask, currentTask } from "./writes.ts";

/** Any other decision changes nothing, so it needs no passkey to get its usual answer. */
function awaits({ approval, requester }: Task, person: Person, approvalId: string): boolean {
  return approval?.id === approvalId && approval.status === "pending" && requester.accountId === person.id;
}

async function checkedSignature(
  services: Services,
  person: Person,
  { task_id, approval_id, decision, note, assertion }: Input<"decide_approval">,
): Promise<Signature | undefined> {
  if (!assertion) return undefined;
  const task = await readTask(services, person, task_id);
  if (!awaits(task, person, approval_id)) return undefined;
  const statement = decisionStatement(task, decision, note);
  // The nonce is left to run out: a proposal is decided only once, and a retry may need it.
  return (await (await webauthn()).checkAssertion(services, person, statement, assertion)).signature;
}

/** Repeating a decision succeeds, but success must not suggest that the worker got a note that it never will. */
function checkSameNote({ approval }: Task, note: string | undefined): void {
  if (!note || note === approval?.note) return;
  throw new IntrayError(
    "invalid_task_transition",
    `This proposal was already ${approval?.status}, so your note cannot be added.`,
    { field: "note" },
  );
}

export const decisionHandlers = {
  async decide_approval(services, input, call) {
    const { caller } = call;
    const { task_id, approval_id, decision, note } = input;
    const signature = await checkedSignature(services, caller, input);
    const lacksPasskey = !signature && (await requiresPasskey(services.store, caller.id));
    const action = decision === "approved" ? "approve" : "decline";
    const outcome = await commandTask(services, {
      actor: caller,
      taskId: task_id,
      command: { action, approvalId: approval_id, note, signature },
      // Judged in the transaction, since the proposal may have been made after any earlier read.
      async load(batch, id) {
        const task = await currentTask(batch, id);
        if (lacksPasskey && awaits(task, caller, approval_id)) throw passkeyNeeded(services.url);
        return task;
      },
    });
    if (outcome.duplicate) checkSameNote(outcome.task, note);
    return writtenView(services, call, outcome);
  },
} satisfies Partial<Handlers>;
