export function sendTask({ requester, worker }, fields = {}) {
  return requester.createTask({
    recipient_id: worker.id,
    title: "Review the plan",
    request: "Say what is missing.",
    ...fields,
  });
}

/** A worker's update to the revision of `task` that is given. */
export function update(worker, { task_id, revision }, action, fields = {}) {
  return worker.updateTask({ task_id, revision, action, ...fields });
}

export async function workingTask(team, fields = {}) {
  return update(team.worker, await sendTask(team), "start", fields);
}

export async function taskAwaitingApproval(team, note = "Deploy to staging") {
  return update(team.worker, await workingTask(team), "request_approval", { note });
}

export function decide(owner, { task_id, approval }, decision, note = undefined) {
  return owner.decideApproval({ task_id, approval_id: approval.id, decision, note });
}

/** The error that a call is refused with. */
export function refusal(call) {
  return call.then(
    (reply) => Promise.reject(new Error(`Expected a refusal, but got ${JSON.stringify(reply)}`)),
    (error) => ({ code: error.code, message: error.message, ...error.details }),
  );
}
