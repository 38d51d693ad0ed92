import type { Handlers } from "../call.ts";
import { change } from "./handlers.ts";

export const decisionHandlers = {
  decide_approval(services, { task_id, approval_id, decision, note }, { caller }) {
    const action = decision === "approved" ? "approve" : "decline";
    return change(services, caller, { task_id }, { action, approvalId: approval_id, note });
  },
} satisfies Partial<Handlers>;
